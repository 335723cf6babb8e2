"""Templates of Masek's algorithm, in MATLAB files. Needs the extra ``formats``."""

from fastiris.checks import Array
from fastiris.codes.bits import as_bits
from fastiris.codes.schemes.masek import MASEK
from fastiris.codes.template import Template
from fastiris.errors import InputError, damage_as, import_extra
from fastiris.inputs.files import FileLike, opened


def _variables(path: FileLike, *names: str) -> list[Array]:
    matlab = import_extra("scipy.io", "formats")
    with opened(path) as file, damage_as("it is not a MATLAB 5 file, or is damaged"):
        shapes = {each: shape for each, shape, _ in matlab.whosmat(file)}  # before loading what may be huge
        for name in names:
            if shapes.get(name) != MASEK.shape:
                raise InputError(f"it has no variable {name!r} of shape {MASEK.shape}; it has {shapes or 'none'}")
        values = matlab.loadmat(file, variable_names=names)
        return [as_bits(values[name], f"its {name}") for name in names]


def read_template(code_path: FileLike, mask_path: FileLike | None = None) -> Template:
    """Read the variables ``template`` and ``mask`` (1 = noise), the latter from `mask_path` if that is given.

    Parameters
    ----------
    code_path, mask_path : path, bytes or binary file

    Examples
    --------
    >>> import numpy as np, scipy.io
    >>> scipy.io.savemat("a.mat", {"template": np.ones((20, 480)), "mask": np.zeros((20, 480))})
    >>> read_template("a.mat").scheme.name
    'masek'
    """
    if mask_path is None:
        code, noise = _variables(code_path, "template", "mask")
    else:
        (code,) = _variables(code_path, "template")
        (noise,) = _variables(mask_path, "mask")
    return Template.from_bits(code, ~noise, MASEK)
