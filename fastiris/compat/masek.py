"""Templates of Masek's algorithm, in MATLAB files. Needs the extra ``formats``."""

import os

from fastiris.checks import Array
from fastiris.codes.bits import as_bits
from fastiris.codes.schemes.masek import MASEK
from fastiris.codes.template import Template
from fastiris.errors import InputError, import_extra, naming
from fastiris.inputs.images import PathLike


def _variable(path: PathLike, name: str) -> Array:
    matlab = import_extra("scipy.io", "formats")
    with naming(path), open(path, "rb") as file:
        try:
            shapes = {each: shape for each, shape, _ in matlab.whosmat(file)}  # before loading what may be huge
            value = matlab.loadmat(file, variable_names=[name])[name] if shapes.get(name) == MASEK.shape else None
        except Exception as error:  # SciPy's reader has many
            raise InputError(f"it is not a MATLAB 5 file, or is damaged ({error})") from error
        if value is None:
            raise InputError(f"it has no variable {name!r} of shape {MASEK.shape}; it has {shapes or 'none'}")
        return as_bits(value, f"the {name} in {os.path.basename(path)}")


def read_template(code_path: PathLike, mask_path: PathLike | None = None) -> Template:
    """Read the variables ``template`` and ``mask`` (1 = noise), the latter from `mask_path` if that is given."""
    return Template.from_bits(_variable(code_path, "template"), ~_variable(mask_path or code_path, "mask"), MASEK)
