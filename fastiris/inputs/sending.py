"""What a cluster's worker is sent in place of an input."""

import os
from dataclasses import replace
from typing import Any

from PIL import Image

from fastiris.inputs.files import is_file, opened, read_all
from fastiris.inputs.images import as_frame
from fastiris.inputs.listing import ListedImage


def for_another_host(source: Any) -> Any:
    """The same image, in a form that depends on neither this process's folder nor its open files."""
    if isinstance(source, str | os.PathLike):
        path = os.path.join(os.getcwd(), source)  # abspath would cancel a link against the ".." after it
        return replace(source, path=path) if isinstance(source, ListedImage) else path
    if isinstance(source, Image.Image):
        return as_frame(source)
    if is_file(source):
        with opened(source) as file:
            return read_all(file)
    return source
