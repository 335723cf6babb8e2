"""Templates of USIT's ``qsw`` encoder, compared as its ``hd`` compares them."""

import numpy as np

from fastiris.checks import Array
from fastiris.codes.schemes.usit import USIT
from fastiris.codes.template import Template
from fastiris.compat.files import read_plane
from fastiris.inputs.files import FileLike

MASK_WORD = "mask"


def _read_bits(path: FileLike) -> Array:
    return np.unpackbits(read_plane(path, (1, USIT.bits // 8), "a USIT qsw code or mask"))


def read_template(code_path: FileLike, mask_path: FileLike | None = None) -> Template:
    """Read a code and its mask, each an image of one row of packed bits. Without a mask, every bit is valid.

    Parameters
    ----------
    code_path, mask_path : path, bytes or binary file

    Examples
    --------
    >>> from PIL import Image
    >>> Image.new("L", (1280, 1)).save("a_code.png")
    >>> read_template("a_code.png").scheme.name
    'usit'
    """
    code = _read_bits(code_path)
    mask = None if mask_path is None else _read_bits(mask_path)
    return Template.from_bits(code, mask, USIT)
