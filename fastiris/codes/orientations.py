"""An eye that was turned upright is also tried in the other ways in which a gallery may hold it.

Releases 0.1 and 0.2 stored the eyes of a turned camera as they came, and 0.2 turned many that lay on their side upside
down. An eye whose lids gave no sign of its tilt is stored as it came too. The tries share the error rate equally.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from fastiris.codes.template import Template

Result = TypeVar("Result")


def count_ways(person: Sequence[Template]) -> int:
    """In how many ways a person is tried. It is 1 unless an eye was turned upright."""
    return 1 + max(len(template.other_ways) for template in person)


def _in_way(template: Template, way: int) -> Template:
    if not 0 < way <= len(template.other_ways):
        return template
    return replace(template.other_ways[way - 1], scheme=template.scheme, side=template.side)


def in_way(person: Sequence[Template], way: int) -> list[Template]:
    """A person's templates in one of the ways, of which 0 is upright. An eye without that way stays as it is."""
    return [_in_way(template, way) for template in person]


def try_each_way(
    ask: Callable[[Sequence[list[Template]], float], list[Result]], people: Sequence[list[Template]], rate: float
) -> list[Result]:
    """What `ask` finds for each person at an error rate. A false result stands for nothing found."""
    counts = list(map(count_ways, people))
    if max(counts, default=1) == 1:
        return ask(people, rate)
    results: dict[int, Result] = {}
    for count in set(counts):
        places = [place for place, own in enumerate(counts) if own == count]
        for way in range(count):
            found = ask([in_way(people[place], way) for place in places], rate / count)
            results.update(zip(places, found, strict=True))
            places = [place for place in places if not results[place]]
    return [results[place] for place in range(len(people))]
