"""Keep what Pillow says about a file off standard error. A file is either read, or refused with an `InputError`."""

import ctypes
import logging
import warnings
from contextlib import suppress

from PIL import Image


def silence_pillow() -> None:
    """For the whole process, so it is for the commands and the service, and not for the library."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("PIL").addHandler(logging.NullHandler())  # without any handler, Python prints a logged error
    with suppress(AttributeError, OSError):  # on Windows, libtiff is linked in and its functions are hidden
        ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(None)  # type: ignore[attr-defined]
