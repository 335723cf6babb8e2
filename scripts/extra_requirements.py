"""Print the requirements of one of the installed fastiris's extras, with those of the extras that it includes."""

import re
import sys
from collections.abc import Iterator
from importlib.metadata import requires


def requirements(extra: str) -> Iterator[str]:
    for line in requires("fastiris") or []:
        requirement, _, marker = line.partition(";")
        condition, is_in_extra, _ = marker.partition(f'extra == "{extra}"')
        if not is_in_extra:
            continue
        if own := re.fullmatch(r"fastiris\[(.*)\]", requirement):
            for name in own[1].split(","):
                yield from requirements(name)
        else:
            yield f"{requirement};{condition.removesuffix(' and ')}" if condition.strip() else requirement


if __name__ == "__main__":
    print("\n".join(requirements(sys.argv[1])))
