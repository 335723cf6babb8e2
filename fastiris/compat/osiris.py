"""Templates of OSIRIS 4.1, with its shipped filters and application points."""

from fastiris.codes.bits import as_bits
from fastiris.codes.schemes.osiris import OSIRIS
from fastiris.codes.template import Template
from fastiris.compat.files import read_plane
from fastiris.errors import naming
from fastiris.inputs.files import FileLike, name_of

MASK_WORD = "mano"


def read_template(code_path: FileLike, mask_path: FileLike | None = None) -> Template:
    """Read ``NAME_code.bmp`` and its normalised mask, ``NAME_mano.bmp``. Without a mask, every bit is valid.

    Parameters
    ----------
    code_path, mask_path : path, bytes or binary file

    Examples
    --------
    >>> from PIL import Image
    >>> Image.new("L", (512, 384)).save("a_code.bmp")
    >>> read_template("a_code.bmp").scheme.name
    'osiris'
    """
    code = read_plane(code_path, (384, 512), "an OSIRIS code")
    mask = None if mask_path is None else read_plane(mask_path, (64, 512), "an OSIRIS normalised mask")
    with naming(name_of(code_path)):
        return Template.from_bits(as_bits(code, "the code"), mask, OSIRIS)
