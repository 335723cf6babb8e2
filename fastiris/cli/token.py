"""fastiris token"""

import os

import click

from fastiris.cli import options
from fastiris.cli.output import Report, say, warn
from fastiris.service import token_file

ATTEMPTS = click.IntRange(1, token_file.MAX_ATTEMPTS)

tokens_option = click.option(
    "--tokens", "tokens_path", metavar="FILE", help="The file of named tokens.  [default: GALLERY.tokens]"
)


@click.group()
def token() -> None:
    """Make, list and revoke the named tokens of 'fastiris serve'. A running service follows at once."""


@token.command()
@options.gallery
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(token_file.ROLES),
    default="door",
    show_default=True,
    help="A door identifies and verifies images; a replica may also sync; a monitor reads /metrics; full does all.",
)
@click.option("--attempts", type=ATTEMPTS, help="The attempts that it may fail in a minute.")
@tokens_option
def add(gallery_path: str, name: str, role: str, attempts: int | None, tokens_path: str | None) -> None:
    """Make a token and print it. Only its hash is stored, so it cannot be shown again."""
    path = token_file.path_for(gallery_path, tokens_path)
    say(token_file.add(path, name, role, attempts))
    if tokens_path is None and not os.path.exists(gallery_path):
        warn(f"there is no gallery {gallery_path} yet; the token is for a service of that path")


@token.command("list")
@options.gallery
@tokens_option
@options.as_json
def list_(gallery_path: str, tokens_path: str | None, as_json: bool) -> None:
    """List the names and roles."""
    tokens = token_file.read(token_file.path_for(gallery_path, tokens_path))
    name_width = max((len(each.name) for each in tokens), default=0)
    widths = {"name": name_width, "role": max(map(len, token_file.ROLES)), "attempts": 0, "created_at": 0}
    with Report(as_json, widths, None) as report:
        for each in tokens:
            report.show({column: getattr(each, column) for column in widths})


@token.command()
@options.gallery
@click.argument("name")
@tokens_option
def revoke(gallery_path: str, name: str, tokens_path: str | None) -> None:
    """Revoke a token. Its next request is refused."""
    token_file.revoke(token_file.path_for(gallery_path, tokens_path), name)
