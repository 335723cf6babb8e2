"""CSV files of pairs and of their scores, as other matchers and spreadsheets save them."""

import csv
import io
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fastiris.checks import Array
from fastiris.errors import InputError, naming
from fastiris.ids import normalized_id
from fastiris.inputs.files import PathLike
from fastiris.inputs.tables import read_rows
from fastiris.platforms import replacing_privately

COLUMNS = {
    "probe": ("probe", "probe path", "query", "a", "first", "image 1", "path 1", "path a"),
    "reference": ("reference", "reference path", "gallery", "enrolled", "b", "second", "image 2", "path 2", "path b"),
    "probe_id": ("probe id", "query id", "id 1", "id a"),
    "reference_id": ("reference id", "gallery id", "enrolled id", "id 2", "id b"),
    "mated": ("mated", "genuine", "label", "same"),
    "distance": ("distance", "dissimilarity", "hd"),
    "similarity": ("similarity",),
    "score": ("score",),
    "system": ("system", "matcher"),
}
SIGNS = {"distance": 1, "similarity": -1, "score": 0}  # which way a column named score runs shows in its values
UNKNOWN = -1
MATED_WORDS = {
    "": UNKNOWN,
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "mated", "genuine", "same"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "-1", "false", "no", "non-mated", "impostor", "imposter", "different"), 0),
}
NO_SCORE = frozenset({"", "na", "n/a", "#n/a", "null", "none"})
MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")  # a spreadsheet takes a cell as text if an apostrophe leads


def as_text(cell: str) -> str:
    """A cell that no spreadsheet runs."""
    return f"'{cell}" if cell.startswith(FORMULA_STARTS) else cell


def _from_text(cell: str) -> str:
    """The cell that `as_text` was given."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


class PairFile:
    """The rows of a file. Where it names no samples, each row has two of its own.

    Attributes
    ----------
    names, ids : list of str
        The name and the id of each sample. An id is empty if the file gives none.
    probes, references : int arrays
        Each row's two samples, as places in `names`.
    mated : int array
        For each row 1, 0 or `UNKNOWN`.
    scores, lines : arrays
        Each row's score, or NaN, and its line in the file.
    systems : dict
        The rows of each matcher, by its name.
    sign : int
        A value of `SIGNS`.
    """

    def __init__(self, path: PathLike, *, with_scores: bool) -> None:
        self.path = Path(path)
        self.sign = 0
        self.names: list[str] = []
        self.ids: list[str] = []
        self._numbers: dict[str, int] = {}
        self._doubtful_comma = ""  # a score such as 1,234, whose comma may mark decimals or thousands
        self._has_decimal_comma = False

        system_numbers: dict[str, int] = {}
        rows_of_system: Counter[int] = Counter()
        rows = array("i")  # unlike a list, this takes only a few bytes for each of millions of rows
        scores = array("d")
        required = () if with_scores else ("probe", "reference")
        one_of = tuple(SIGNS) if with_scores else ()
        for line, cells in read_rows(path, COLUMNS, required, one_of=one_of):
            system = system_numbers.setdefault(cells.get("system", ""), len(system_numbers))
            rows_of_system[system] += 1
            try:
                probe = self._sample(cells, "probe", rows_of_system[system])
                reference = self._sample(cells, "reference", rows_of_system[system])
                rows.extend((probe, reference, _mated(cells), line, system))
                scores.append(self._score(cells) if with_scores else math.nan)
            except InputError as error:
                raise InputError(f"{path}: line {line}: {error}") from None

        with naming(path):
            if self._doubtful_comma and not self._has_decimal_comma:
                raise InputError(
                    f"the comma in {self._doubtful_comma} may mark decimals or thousands; save with points"
                )
            self._keep(np.reshape(rows, (-1, 5)), np.array(scores), list(system_numbers))
            if with_scores and not np.isfinite(self.scores).any():
                raise InputError("its column of scores is empty")

    def _keep(self, rows: Array, scores: Array, system_names: list[str]) -> None:
        """Keep the rows of two different samples. One against itself, as on the diagonal of a table, says nothing."""
        kept = rows[:, 0] != rows[:, 1]
        if not kept.any():
            raise InputError("it lists no pair of two different samples")
        self.probes, self.references, self.mated, self.lines, system_of_row = rows[kept].T
        self.scores = scores[kept]
        self.systems: dict[str, Array] = {}
        for system, name in enumerate(system_names):
            own_rows = np.flatnonzero(system_of_row == system)
            if own_rows.size:
                self.systems[_from_text(name) or self.path.stem] = own_rows

    def _sample(self, cells: dict[str, str], role: str, row: int) -> int:
        """The number of a row's probe or reference. A sample that has not occurred before is added."""
        is_named = "probe" in cells or "reference" in cells
        name = cells.get(role) if is_named else f"{role} {row}"
        if not name:
            raise InputError(f"there is no {role}; expected the columns probe and reference")
        sample = self._numbers.setdefault(name, len(self.names))
        if sample == len(self.names):
            self.names.append(_from_text(name))
            self.ids.append("")
        id = normalized_id(_from_text(cells.get(f"{role}_id", "")))
        if id:
            if self.ids[sample] not in ("", id):
                raise InputError(f"{name!r} has the id {id!r}, but above it has {self.ids[sample]!r}")
            self.ids[sample] = id
        return sample

    def _score(self, cells: dict[str, str]) -> float:
        column = next(name for name in SIGNS if name in cells)
        self.sign = SIGNS[column]
        text = cells[column]
        try:
            return float(text)
        except ValueError:
            return self._as_typed(text)

    def _as_typed(self, text: str) -> float:
        """A number with a decimal comma, a typeset minus or a percent sign."""
        if text.lower() in NO_SCORE:
            return math.nan
        number = text.replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
        if MAYBE_THOUSANDS.fullmatch(number):
            self._doubtful_comma = text
        elif "," in number:
            self._has_decimal_comma = True
        try:
            value = float(number.replace(",", "."))
        except ValueError:
            raise InputError(
                f"the score {text[:40]!r} is not a number; leave it empty if the comparison failed"
            ) from None
        return value / 100 if text.endswith("%") else value


def _mated(cells: dict[str, str]) -> int:
    word = cells.get("mated", "")
    if word.lower() not in MATED_WORDS:
        raise InputError(f"mated is {word[:40]!r}; expected 1 or 0")
    return MATED_WORDS[word.lower()]


class ScoreWriter:
    """Writes each pair's score, in a form that `PairFile` reads back."""

    def __init__(self, file: io.TextIOBase, names: Sequence[str], ids: Sequence[str]) -> None:
        self._names = np.array([as_text(name) for name in names], object)
        self._ids = np.array([as_text(id) for id in ids], object)
        self._writer = csv.writer(file)
        self._writer.writerow(["system", "probe", "reference", "probe_id", "reference_id", "mated", "score"])

    def write(self, system: str, sign: int, pairs: Array) -> None:
        """A comparison that failed has an empty score."""
        scores = (sign * pairs["distance"]).astype(object)
        scores[~np.isfinite(pairs["distance"])] = ""
        columns = [
            [as_text(system)] * len(pairs),
            self._names[pairs["probe"]],
            self._names[pairs["reference"]],
            self._ids[pairs["probe"]],
            self._ids[pairs["reference"]],
            pairs["mated"].astype(int).tolist(),
            scores,
        ]
        self._writer.writerows(zip(*columns, strict=True))


@contextmanager
def score_writer(path: PathLike, names: Sequence[str], ids: Sequence[str]) -> Iterator[ScoreWriter]:
    """The file appears whole or not at all, and only its owner can read it: scores link people to images."""
    with replacing_privately(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        yield ScoreWriter(text, names, ids)
        text.detach()
