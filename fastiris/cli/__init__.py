"""The command line. Exit status: 0; 1 only for the "no match" of verify; 2 if anything failed."""

import gc
import importlib
import os
import sys
import warnings
from typing import NoReturn

import click

from fastiris import __version__
from fastiris.cli.output import FAILED, warn
from fastiris.errors import FastIrisError
from fastiris.inputs.quiet import silence_pillow
from fastiris.kernels import active_tier

COMMANDS = {  # each with the module that defines it
    "demo": "demo",
    "verify": "verify",
    "enroll": "enroll",
    "identify": "identify",
    "watch": "watch",
    "extract": "extract",
    "dedup": "dedup",
    "serve": "serve",
    "token": "token",
    "list": "manage",
    "rename": "manage",
    "remove": "manage",
    "repair": "manage",
    "merge": "transfer",
    "export": "transfer",
    "import": "transfer",
    "backup": "transfer",
    "sync": "sync",
    "restore": "sync",
    "info": "info",
    "inspect": "inspect",
    "classify": "classify",
    "mosip": "mosip",
    "fit": "fit",
    "evaluate": "evaluate",
    "bench": "bench",
}


def _message_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """The library's warnings, such as that of files passed over, are messages like any other."""
    warn(str(message))


class Commands(click.Group):
    """Imports only the command that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        members = vars(importlib.import_module(f"fastiris.cli.{COMMANDS[cmd_name]}")).values()
        return next(each for each in members if isinstance(each, click.Command) and each.name == cmd_name)

    def invoke(self, ctx: click.Context) -> None:
        """Left to click, an interrupt or a closed pipe would exit with 1, which here means "no match"."""
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                silence_pillow()
                super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(FAILED)
        except KeyboardInterrupt:
            warn("interrupted")
            ctx.exit(FAILED)
        except MemoryError:
            warn("there is not enough memory")
            ctx.exit(FAILED)
        except (FastIrisError, OSError) as error:
            warn(_message_of(error))
            ctx.exit(FAILED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastiris")
def cli() -> None:
    """Fast iris identification.

    A GALLERY is the folder that holds the enrolled people. An INPUT is an image, a record (ISO/IEC 19794-6, CBEFF or
    ANSI/NIST-ITL) or a template file; a folder of them; or a CSV manifest with the columns path and id.

    To see it work without any files, run 'fastiris demo'.
    """
    active_tier()  # an unusable FASTIRIS_ISA fails once, here, and not once for each image


def main() -> NoReturn:
    gc.freeze()  # the modules need no sweeping at exit
    try:
        cli(prog_name="fastiris")
    except Exception:  # a bug must not look like "no match" either
        sys.excepthook(*sys.exc_info())
    sys.exit(FAILED)
