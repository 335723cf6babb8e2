"""A reader for each released format of the rows and of an export. Nothing outside knows which one it reads."""

from functools import lru_cache

from fastiris.codes.scheme import Scheme
from fastiris.store.formats.format_1 import Format1
from fastiris.store.formats.format_2 import Format2
from fastiris.store.formats.layout import Layout

ROW_FORMATS: dict[int, type[Layout]] = {each.format: each for each in (Format1, Format2)}
NEWEST_ROW_FORMAT = max(ROW_FORMATS)


@lru_cache(maxsize=64)
def layout_of(scheme: Scheme, row_format: int = NEWEST_ROW_FORMAT) -> Layout:
    """The row files of one format for one scheme."""
    return ROW_FORMATS[row_format](scheme)
