"""The files of a folder that are not read."""

import os
from collections import Counter

# What systems and people keep beside pictures. No eye is lost with these.
SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
SYSTEM_FILES = ("thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "readme", "license")
NOTE_SUFFIXES = (".txt", ".md", ".csv", ".tsv", ".xls", ".xlsx", ".json", ".log", ".xmp", ".aae")
MOST_KINDS_NAMED = 8


class PassedOverWarning(UserWarning):
    """A folder holds files that are not read, such as HEIC photographs, camera raw files or videos."""


def may_show_an_eye(path: str) -> bool:
    """Whether a file that is not read is worth a mention."""
    name = os.path.basename(path).lower()
    return name not in SYSTEM_FILES and not name.endswith(NOTE_SUFFIXES)


def summary(paths: list[str]) -> str:
    """How many files there are of each kind, and an example.

    >>> summary(["ada/1.HEIC", "ada/2.heic", "bo/1.mov"])
    '3 files that cannot be read (2 .heic, 1 .mov), such as ada/1.HEIC; convert any that show eyes to PNG or JPEG'
    """
    counts = Counter(os.path.splitext(path)[1].lower() or "without a suffix" for path in paths)
    kinds = [f"{count:,} {suffix}" for suffix, count in counts.most_common(MOST_KINDS_NAMED)]
    if len(counts) > MOST_KINDS_NAMED:
        kinds.append("and others")
    files = "1 file" if len(paths) == 1 else f"{len(paths):,} files"
    return (
        f"{files} that cannot be read ({', '.join(kinds)}), such as {paths[0]}; "
        "convert any that show eyes to PNG or JPEG"
    )
