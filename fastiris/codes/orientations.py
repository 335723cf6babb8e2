"""An eye that was turned upright is also tried as it was captured.

Releases 0.1 and 0.2 stored the eyes of a camera that is on its side or upside down as they came. An eye whose lids
gave no sign of its tilt is stored so too. Both tries get half of the error rate, so that together they keep to it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from fastiris.codes.template import Template

Result = TypeVar("Result")


def is_turned(person: Sequence[Template]) -> bool:
    """Whether any of a person's eyes was turned upright."""
    return any(template.as_captured is not None for template in person)


def _as_captured(template: Template) -> Template:
    if template.as_captured is None:
        return template
    return replace(template.as_captured, scheme=template.scheme, side=template.side)


def as_captured(person: Sequence[Template]) -> list[Template]:
    """A person's templates as they would be if no eye had been turned."""
    return list(map(_as_captured, person))


def try_both_ways(
    ask: Callable[[Sequence[list[Template]], float], list[Result]], people: Sequence[list[Template]], rate: float
) -> list[Result]:
    """What `ask` finds for each person at an error rate. A false result stands for nothing found."""
    turned = [place for place, person in enumerate(people) if is_turned(person)]
    if not turned:
        return ask(people, rate)
    results: dict[int, Result] = {}

    def ask_for(places: list[int], probes: Sequence[list[Template]], own_rate: float) -> None:
        results.update(zip(places, ask(probes, own_rate), strict=True))

    plain = [place for place, person in enumerate(people) if not is_turned(person)]
    ask_for(plain, [people[place] for place in plain], rate)
    ask_for(turned, [people[place] for place in turned], rate / 2)
    missed = [place for place in turned if not results[place]]
    ask_for(missed, [as_captured(people[place]) for place in missed], rate / 2)
    return [results[place] for place in range(len(people))]
