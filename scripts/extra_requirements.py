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
        own_extras = re.fullmatch(r"fastiris\[(.*)\]", requirement)
        if own_extras:
            for name in own_extras[1].split(","):
                yield from requirements(name)
        elif condition.strip():
            yield f"{requirement};{condition.removesuffix(' and ')}"
        else:
            yield requirement


if __name__ == "__main__":
    print("\n".join(requirements(sys.argv[1])))
