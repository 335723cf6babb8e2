"""Find out the scheme, the model and the format of a damaged gallery's rows."""

from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from fastiris.coarse.model import Model
from fastiris.codes.registry import BIT_SCHEMES, restore
from fastiris.codes.scheme import Scheme
from fastiris.codes.schemes import ma
from fastiris.errors import GalleryError
from fastiris.store import folder
from fastiris.store.damage import DamageError
from fastiris.store.formats import NEWEST_ROW_FORMAT, ROW_FORMATS, layout_of
from fastiris.store.formats.export import Description
from fastiris.store.formats.layout import FIRST_FILE_ROWS, Layout
from fastiris.store.repair.salvage import SalvagedCatalogue
from fastiris.store.segments import Segments


def _row_formats_in(path: Path) -> list[int]:
    """The formats of which the folder has row files, oldest first."""
    names = folder.row_files(path)
    return [number for number, kind in ROW_FORMATS.items() if kind.file_numbers(names)]


def describes_the_rows(path: Path, old: SalvagedCatalogue, spare: Description | None) -> bool:
    """A catalogue from before the migration, or from another gallery, would have intact rows wiped."""
    state = old.state
    if state is None:
        return True
    present = _row_formats_in(path)
    if (present and state.row_format not in present) or old.witness.is_of_another_gallery(state):
        return False
    if spare is None or state.row_format != NEWEST_ROW_FORMAT:
        return True
    return spare.scheme.is_comparable(restore(state.scheme))


def _has_rows_of(path: Path, layout: Layout, number: int) -> bool:
    """Whether a file has this layout, and most of its first rows have the checksums that the layout would give them."""
    with suppress(DamageError), closing(Segments(path, layout)) as segments:
        slots = layout.first_slot(number) + np.arange(FIRST_FILE_ROWS)
        stored = segments.load_all(layout.columns, slots)
        generations = segments.generations(slots).view(np.uint64)
        whole = layout.completed(stored, slots, generations)
        fits = np.all([(whole[name] == stored[name]).all(1) for name in whole], axis=0)
        return bool(2 * fits.sum() > np.count_nonzero(generations))
    return False


def _guess_layout(path: Path, scheme: str | Scheme | None, model: Model) -> Layout:
    """The layout that fits the rows, with the caller's scheme or a shipped one."""
    row_format = min(_row_formats_in(path), default=NEWEST_ROW_FORMAT)
    shipped = [*BIT_SCHEMES.values(), ma.scheme_of(model)]
    candidates = [scheme] if isinstance(scheme, Scheme) else [each for each in shipped if scheme in (None, each.name)]
    for candidate in candidates:
        layout = ROW_FORMATS[row_format](candidate)
        if any(_has_rows_of(path, layout, number) for number in layout.file_numbers(folder.row_files(path))):
            return layout
    raise GalleryError(
        f"{path} has lost the description of its scheme, and no known scheme fits its rows; open it in Python with "
        "Gallery(path, scheme=...) and repair it there, or restore it from a backup"
    )


def recover_description(
    path: Path,
    old: SalvagedCatalogue,
    spare: Description | None,
    *,
    scheme: str | Scheme | None,
    model: Model,
    notes: list[str],
) -> tuple[Description, Layout]:
    """From the catalogue, from the spare copy, or else from the caller's `scheme` and `model`."""
    model_bytes = old.model or (spare.model if spare else None)
    if model_bytes is None:
        notes.append(
            "its model was lost, and the one that it was opened with, or else the shipped one, takes its place"
        )
        model_bytes = model.to_bytes()
    if old.state:
        stored_scheme = restore(old.state.scheme)
        return Description(stored_scheme, model_bytes), layout_of(stored_scheme, old.state.row_format)
    if spare and NEWEST_ROW_FORMAT in _row_formats_in(path):
        return spare, layout_of(spare.scheme)
    layout = _guess_layout(path, scheme, model)
    guess = layout.scheme
    notes.append(f"its scheme was lost, and is taken to be {guess}, with the threshold {guess.threshold}")
    return Description(guess, model_bytes), layout
