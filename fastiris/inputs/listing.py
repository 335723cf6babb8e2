"""From files, folders and manifests to a list of labelled images."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from fastiris.errors import InputError
from fastiris.ids import normalized_id
from fastiris.inputs import images, manifest, passed_over, records, template_files
from fastiris.inputs.files import PathLike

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


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """A key that sorts 2 before 10."""
    parts: list[str | int] = list(re.split(r"(\d{1,18})", name.lower()))
    parts[1::2] = map(int, parts[1::2])  # every second part is a run of digits
    return parts, name


def _walk(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The files below a folder, relative to it, without hidden ones. Links are followed, but not in circles."""
    real_path = os.path.realpath(folder)
    if real_path in above:
        return
    try:
        found = sorted(os.scandir(folder), key=lambda each: _natural_order(each.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    for each in found:
        if each.name.startswith(".") or each.name in passed_over.SYSTEM_FOLDERS:
            continue
        if each.is_dir():
            yield from (f"{each.name}/{below}" for below in _walk(each.path, above | {real_path}))
        elif each.is_file() or not os.path.exists(each):  # a broken link is worth an error
            yield each.name


def _id_from_path(relative: str, pattern: re.Pattern[str] | None, stem: Callable[[str], str]) -> str:
    if pattern is None:
        folder, _, name = relative.rpartition("/")
        found = folder or stem(name)
        return template_files.id_of(found) if name.lower().endswith(template_files.SUFFIX) else found
    match = pattern.search(relative)
    if match is None:
        raise InputError(f"the id pattern {pattern.pattern!r} does not match {relative}")
    if "id" in pattern.groupindex:
        return match["id"]
    return "/".join(filter(None, match.groups())) or match[0]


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
        yield ListedImage(
            path=str(path.parent / relative),
            id=cells.get("id", ""),
            subject=cells.get("subject", ""),
            category=cells.get("category", ""),
            side=cells["side"] or None,
        )


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


def each_image(entry: ListedImage) -> list[ListedImage]:
    """A file of several images becomes an entry for each. One that cannot be parsed stays whole, to fail when read."""
    entry = replace(entry, id=normalized_id(entry.id))
    suffix = os.path.splitext(entry.path)[1].lower()
    if suffix not in images.SUFFIXES_OF_SEVERAL or not os.path.isfile(entry.path):
        return [entry]
    eyes = images.eye_labels(entry.path)
    if len(eyes) <= 1:
        return [entry]
    return [replace(entry, image_index=index, eye=eye) for index, eye in enumerate(eyes)]


def _files_to_read(folder: Path, wanted: Callable[[str], bool]) -> list[str]:
    """The wanted files below a folder, relative to it. It warns of others that may show eyes."""
    taken = []
    unread = []
    for relative in _walk(str(folder)):
        name = relative.rpartition("/")[2]
        if records.is_other_xml(os.path.join(folder, relative)):
            unread.append(relative)
        elif wanted(name):
            taken.append(relative)
        elif not is_image(name) and passed_over.may_show_an_eye(name):  # an unwanted image is another system's mask
            unread.append(relative)
    if unread and not taken:
        raise InputError(f"{folder} holds no images or templates, only {passed_over.summary(unread)}")
    if unread:
        message = f"{folder}: passed over {passed_over.summary(unread)}"
        warnings.warn(message, passed_over.PassedOverWarning, stacklevel=3)
    return taken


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

    Warns
    -----
    UserWarning
        For a folder with files that are passed over, such as HEIC photographs or videos. It counts each kind.

    Examples
    --------
    >>> [entry.id for entry in list_inputs(["ada.png", "scans/bo.png"])]
    ['ada', 'bo']
    """
    pattern = None if id_pattern is None else _compiled(id_pattern)
    if isinstance(inputs, str | os.PathLike):
        inputs = [inputs]
    entries: list[ListedImage] = []
    for path in map(Path, inputs):
        if path.is_dir():
            side = SIDE_FOLDERS.get(path.name.lower())
            files = _files_to_read(path, wanted)
            found = [ListedImage(str(path / each), id=_id_from_path(each, pattern, stem), side=side) for each in files]
        elif path.suffix.lower() in manifest.SUFFIXES:
            found = list(_from_manifest(path, pattern, need_ids))
        else:
            named_by = path.as_posix() if pattern else path.name
            found = [ListedImage(str(path), id=_id_from_path(named_by, pattern, stem))]
        if not found:
            raise InputError(f"{path} holds no images or templates that this command can read")
        for entry in found:
            entries += each_image(entry)
    return entries
