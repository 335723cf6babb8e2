"""From files, folders and manifests to a list of labelled images."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.inputs import images, manifest, template_files
from fastiris.inputs.files import PathLike

SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
SIDE_FOLDERS = {"l": "left", "left": "left", "r": "right", "right": "right"}


@dataclass(frozen=True)
class ListedImage:
    """One image and its labels.

    `image_index` and a record's label `eye` tell apart the images of a file that holds several. `side` is what a
    manifest or a folder's name says; a record's own label comes first.
    """

    path: str
    id: str = ""
    subject: str = ""
    category: str = ""
    image_index: int | None = None
    eye: str = ""
    side: str | None = None

    def __fspath__(self) -> str:
        """So an entry serves wherever the path of an image does."""
        return self.path


def is_image(name: str) -> bool:
    """Whether a file in a folder is taken for an image."""
    return os.path.splitext(name)[1].lower() in images.SUFFIXES


def _natural(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10."""
    return [int(part) if i % 2 else part.lower() for i, part in enumerate(re.split(r"(\d{1,18})", name))], name


def _walk(folder: str, wanted: Callable[[str], bool], above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The wanted files below a folder, relative to it. Links are followed, but not in circles."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        found = sorted(os.scandir(folder), key=lambda each: _natural(each.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    for each in found:
        if each.name.startswith(".") or each.name in SYSTEM_FOLDERS:
            continue
        if each.is_dir():
            yield from (f"{each.name}/{below}" for below in _walk(each.path, wanted, above | {real}))
        elif wanted(each.name) and (each.is_file() or not os.path.exists(each)):  # a broken link is worth an error
            yield each.name


def _id_from_path(relative: str, pattern: re.Pattern[str] | None, stem: Callable[[str], str]) -> str:
    if pattern is None:
        folder, _, name = relative.rpartition("/")
        found = folder or stem(name)
        return template_files.id_of(found) if name.lower().endswith(template_files.SUFFIX) else found
    match = pattern.search(relative)
    if match is None:
        raise InputError(f"the id pattern {pattern.pattern!r} does not match {relative}")
    return match["id"] if "id" in pattern.groupindex else "/".join(filter(None, match.groups())) or match[0]


def _compiled(id_pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(id_pattern)
    except re.error as error:
        raise InputError(f"the id pattern {id_pattern!r} is not a regular expression: {error}") from None


def id_by_pattern(path: str, id_pattern: str) -> str:
    """The id that a pattern finds in a path, which need not exist."""
    return _id_from_path(path, _compiled(id_pattern), _stem)


def _from_manifest(path: Path, pattern: re.Pattern[str] | None, need_ids: bool) -> Iterator[ListedImage]:
    for line, cells in manifest.read_manifest(path):
        relative = cells.pop("path").replace("\\", "/")
        if pattern is not None:
            cells["id"] = _id_from_path(relative, pattern, _stem)
        if need_ids and not cells.get("id"):
            missing = f"line {line} has no id" if "id" in cells else "the header has no column named 'id'"
            raise InputError(f"{path}: {missing}")
        name, subject, category = (cells.get(column, "") for column in ("id", "subject", "category"))
        yield ListedImage(str(path.parent / relative), name, subject, category, side=cells["side"] or None)


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


def each_image(entry: ListedImage) -> list[ListedImage]:
    """A file of several images becomes an entry for each. One that cannot be parsed stays whole, to fail when read."""
    entry = replace(entry, id=normalized_id(entry.id))
    several = os.path.splitext(entry.path)[1].lower() in images.SUFFIXES_OF_SEVERAL and os.path.isfile(entry.path)
    eyes = images.eye_labels(entry.path) if several else []
    return [replace(entry, image_index=i, eye=eye) for i, eye in enumerate(eyes)] if len(eyes) > 1 else [entry]


def list_inputs(
    inputs: PathLike | Iterable[PathLike],
    id_pattern: str | None = None,
    *,
    need_ids: bool = True,
    wanted: Callable[[str], bool] = is_image,
    stem: Callable[[str], str] = _stem,
) -> list[ListedImage]:
    """The images in files, folders (read recursively) and CSV manifests, with their ids.

    Parameters
    ----------
    inputs : path or paths
        Without a manifest, an image's id is its folder below the input, or its stem if it has none.
    id_pattern : str, optional
        A regular expression, searched in that relative path, whose groups make the id instead.
    need_ids : bool
        Whether a manifest must give every image an id.
    wanted, stem : callable
        From a file's name: whether a folder's file is taken, and the id that the name gives.

    Examples
    --------
    >>> [entry.id for entry in list_inputs(["ada.png", "scans/bo.png"])]
    ['ada', 'bo']
    """
    pattern = None if id_pattern is None else _compiled(id_pattern)
    entries: list[ListedImage] = []
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        path, before = Path(given), len(entries)
        if path.is_dir():
            side = SIDE_FOLDERS.get(path.name.lower())
            entries += (
                ListedImage(str(path / each), _id_from_path(each, pattern, stem), side=side)
                for each in _walk(str(path), wanted)
            )
        elif path.suffix.lower() in manifest.SUFFIXES:
            entries += _from_manifest(path, pattern, need_ids)
        else:
            entries.append(
                ListedImage(str(path), _id_from_path(path.as_posix() if pattern else path.name, pattern, stem))
            )
        if len(entries) == before:
            raise InputError(f"{path} holds no images or templates that this command can read")
    return [each for entry in entries for each in each_image(entry)]
