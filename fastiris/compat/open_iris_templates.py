"""open-iris templates, as objects and in serialised form."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastiris.codes.registry import describe, restore
from fastiris.codes.schemes.open_iris import OPEN_IRIS
from fastiris.codes.template import Template
from fastiris.errors import InputError, damage_as
from fastiris.inputs.files import FileLike, opened, read_all

FIELDS = ("iris_codes", "mask_codes", "iris_code_version")
MAX_FILE_BYTES = 2**24


def _field(template: Any, name: str) -> Any:
    return template.get(name) if isinstance(template, Mapping) else getattr(template, name, None)


def _decoded(value: Any, name: str) -> Any:
    """Its serialised form is base64 of packed bits in the order (row, column, filter, part)."""
    if not isinstance(value, str | bytes):
        return value
    try:
        bits = np.unpackbits(np.frombuffer(base64.b64decode(value), np.uint8))
        return bits.view(np.bool_).reshape(16, 256, 2, 2)
    except ValueError as error:
        raise InputError(f"{name} is not base64 of 16,384 bits: {error}") from None


def to_template(template: Any) -> Template:
    """A fastiris template from an ``IrisTemplate``, its ``serialize()``, or a pipeline's output that holds either.

    Parameters
    ----------
    template : IrisTemplate or dict

    Examples
    --------
    >>> bits = base64.b64encode(bytes(2048)).decode()
    >>> serialised = {"iris_codes": bits, "mask_codes": bits, "iris_code_version": "v0.1"}
    >>> to_template(serialised).scheme.name
    'open-iris'
    """
    if isinstance(template, Mapping) and "iris_template" in template:
        template = template["iris_template"]
    codes, masks, version = (_field(template, name) for name in FIELDS)
    if codes is None or masks is None or not isinstance(version, str):
        raise InputError(f"expected an open-iris template with {', '.join(FIELDS)}; got {type(template).__name__}")
    scheme = OPEN_IRIS if version == OPEN_IRIS.version else restore({**describe(OPEN_IRIS), "version": version})
    code = _decoded(codes, "iris_codes")
    mask = _decoded(masks, "mask_codes")
    return Template.from_bits(code, mask, scheme)  # type: ignore[arg-type]


def read_template(code_path: FileLike, mask_path: None = None) -> Template:
    """Read a JSON file of a serialised template, which holds its mask too.

    Parameters
    ----------
    code_path : path, bytes or binary file
    mask_path : None
        Only so that all systems' readers are called alike.

    Examples
    --------
    >>> bits = base64.b64encode(bytes(2048)).decode()
    >>> serialised = {"iris_codes": bits, "mask_codes": bits, "iris_code_version": "v0.1"}
    >>> read_template(json.dumps(serialised).encode()).scheme.name
    'open-iris'
    """
    with opened(code_path) as file:
        with damage_as("it is not JSON"):
            content = json.loads(read_all(file, MAX_FILE_BYTES))
        return to_template(content)
