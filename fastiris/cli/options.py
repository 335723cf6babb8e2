"""The options that several commands have."""

import click

from fastiris.audit import AuditLog

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
gallery = click.argument("gallery_path", metavar="GALLERY")
model = click.option("--model", metavar="FILE", help="A model from 'fastiris fit', instead of the shipped one.")
scheme = click.option("--scheme", type=click.Choice(["fastiris", "ma", "open-iris"]), help="The kind of template.")
id_pattern = click.option(
    "--id-pattern", metavar="REGEX", help="Take each id from the groups of this pattern, searched in the path."
)
file_format = click.option(
    "--format",
    "file_format",
    type=click.Choice(["osiris", "usit", "masek", "open-iris"], case_sensitive=False),
    help="The inputs are this system's template files, not images.",
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster of this scheduler.")
threshold = click.option("--threshold", type=float, help="A raw distance, instead of an error rate.")
fpir = click.option("--fpir", default=1e-3, show_default=True, help="The chance of a false result that is allowed.")
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For everything random.")
trust_ids = click.option("--trust-ids", is_flag=True, help="Do not check that each id's images are one person's.")
allow = click.option(
    "--allow",
    type=click.Choice(["paper", "printed_lens"]),
    multiple=True,
    callback=lambda _context, _option, names: frozenset(names),
    help="Accept pictures on paper or screens, or patterned contact lenses; it may be repeated.",
)
audit_log = click.option(
    "--audit-log",
    "audit",
    metavar="FILE",
    envvar="FASTIRIS_AUDIT_LOG",
    show_envvar=True,
    callback=lambda context, _option, path: AuditLog(path, via=context.info_name),
    help="Append to this file who is enrolled, erased, renamed or named.",
)
