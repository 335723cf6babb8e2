"""fastiris watch"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from fastiris.audit import AuditLog
from fastiris.cli import camera, options
from fastiris.cli.output import say, say_json, text, warn
from fastiris.cli.sync import Following, kept_in_step, replica_options
from fastiris.cli.transfer import tidying_up_when_terminated
from fastiris.door.visits import LONGEST_LAG_S, MOST_STEPS, Visit, refused, visits
from fastiris.errors import FastIrisError, InputError
from fastiris.replica import Replica

LAMP_TIMEOUT_S = 2.0


def _lamp_of(command: str) -> Callable[[bool], None]:
    """It runs the command with one more word, "on" or "off", and without a shell."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if os.name == "nt":
        lexer.escape = ""  # a backslash is part of a path
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"the lamp's command cannot be read: {error}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(f"the lamp's command {' '.join(words[:1])!r} is no program that can be run; give its path")

    def switch(on: bool) -> None:
        """Nothing that the command prints may pass for a visit's line, and no message quotes its arguments."""
        try:
            status = subprocess.call(
                [*words, "on" if on else "off"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                timeout=LAMP_TIMEOUT_S,
            )
        except subprocess.TimeoutExpired:
            raise FastIrisError(f"its command took more than {LAMP_TIMEOUT_S:g} s") from None
        if status:
            raise FastIrisError(f"its command ended with the status {status}")

    return switch


def _vetted(visit: Visit, replica: Replica, audit: AuditLog) -> Visit:
    """Nobody is named from a stale gallery, or without the audit log's record."""
    try:
        replica.require_fresh()
    except FastIrisError as error:
        warn(str(error))
        return refused(visit, "stale")
    try:
        if visit.id is not None:
            audit.named(visit.id)
    except FastIrisError as error:
        warn(str(error))
        return refused(visit, "audit_failed")
    return visit


def _tell(visit: Visit, as_json: bool) -> None:
    """The id comes last, so that a script can read one with blanks in it."""
    now = datetime.now().astimezone()
    if as_json:
        times = {"arrived_s": round(visit.arrived_s, 3), "decided_s": round(visit.decided_s, 3)}
        say_json({"time": now} | asdict(visit) | times)
    else:
        say(f"{text(now)} {visit.outcome} {text(visit.id if visit.outcome == 'match' else visit.reason)}")


@click.command()
@options.gallery
@click.argument("source", envvar="FASTIRIS_VIDEO")
@click.option("--lamp", metavar="COMMAND", help="Ask for the pupil's reflex; this is run with 'on' and with 'off'.")
@click.option("--steps", type=click.IntRange(1, MOST_STEPS), default=1, help="How many steps the pupil must answer.")
@click.option(
    "--lag", "lag_s", type=click.FloatRange(0, LONGEST_LAG_S), default=0.0, help="How late the camera is, in seconds."
)
@camera.screen
@camera.port
@click.option(
    "--flash/--no-flash", default=None, help="The screen is the lamp.  [default: for a live source without --lamp]"
)
@camera.video_options
@click.option("--live/--recorded", default=None, help="What SOURCE is, if that is not plain: a pipe, for example.")
@options.fpir
@options.threshold
@options.allow
@replica_options
@options.audit_log
@options.as_json
def watch(
    gallery_path: str,
    source: str,
    lamp: str | None,
    has_screen: bool,
    port: int,
    flash: bool | None,
    video_options: dict[str, str],
    live: bool | None,
    following: Following,
    audit: AuditLog,
    as_json: bool,
    **choices: Any,
) -> None:
    """Run a door: print one line for each person who comes to a camera.

    SOURCE is a camera such as /dev/video0, a URL such as rtsp://HOST/PATH, or a file. Give one with a password in
    FASTIRIS_VIDEO instead, since others can read a command line.
    """
    if flash and (lamp is not None or not has_screen):
        raise click.UsageError("--flash needs --screen, and takes the place of --lamp")
    switch = None if lamp is None else _lamp_of(lamp)
    with (
        suppress(KeyboardInterrupt),  # being stopped is how a door ends
        tidying_up_when_terminated(),
        camera.opened_video(source, video_options, live) as video,
        kept_in_step(gallery_path, following) as replica,
        camera.opened_screen(port if has_screen else None) as screen,
    ):
        if flash is None:
            flash = video.is_live and switch is None
        if screen and flash:
            switch = screen.flash
        is_played = not video.is_live and bool(screen or switch)  # any faster, and the lamp would flicker
        frames = camera.in_real_time(video) if is_played else video
        decided = visits(replica.gallery, frames, lamp=switch, on_frame=screen.show if screen else None, **choices)
        if not replica.gallery.exists():
            warn(f"there is no gallery at {gallery_path} yet, so nobody matches until there is")
        warn(f"watching {video.name}" + ("" if switch else "; without a lamp, nothing proves that an eye is alive"))
        with closing(decided):
            for visit in decided:
                vetted = _vetted(visit, replica, audit)
                _tell(vetted, as_json)
                if screen:
                    screen.show_result(vetted)
