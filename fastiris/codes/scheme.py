"""What every comparison scheme offers, and how its threshold follows from an error rate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from fastiris.checks import Array
from fastiris.errors import IncompatibleError, InputError

DEFAULT_FMR = 1e-6
TAIL_WEIGHT = 2.0  # with it, the Gaussian tail bound below fits the best of all rotations of strangers' codes


def tail_depth(fmr: float) -> float:
    """How many standard deviations below chance a score must lie to come about with at most this probability."""
    return math.sqrt(2 * math.log(TAIL_WEIGHT / fmr))


DEFAULT_DEPTH = tail_depth(DEFAULT_FMR)


def checked_rate(rate: float, name: str) -> float:
    """An error rate that the user gave."""
    if not 0 < rate <= 1:
        raise InputError(f"{name} is {rate}; expected a share above 0 and at most 1, such as 1e-6")
    return rate


@dataclass(frozen=True, kw_only=True)
class Scheme(ABC):
    """A kind of template and the rule that compares two. Templates are comparable if their schemes are equal.

    `threshold` is the distance up to which two templates match at a false match rate of 1e-6, and `chance` is the
    distance around which strangers fall.
    """

    name: str
    version: str = "1"
    threshold: float | None = field(default=None, compare=False)
    chance: float = field(default=0.5, compare=False)

    def __post_init__(self) -> None:
        is_below_chance = self.threshold is None or 0 <= self.threshold < self.chance
        if not (0 < self.chance <= 1 and is_below_chance):
            raise InputError(f"threshold is {self.threshold}; expected at least 0 and below chance, {self.chance}")

    def __str__(self) -> str:
        return f"{self.name} (version {self.version})"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves the cached tables behind."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    @abstractmethod
    def record_size(self) -> int:
        """The bytes that a template takes."""

    @abstractmethod
    def prepare(self, record: Array) -> Any:
        """Make a record ready to be a probe."""

    @abstractmethod
    def scan(self, probes: Sequence[Any], records: Array, planned: bool = False) -> tuple[Array, Array]:
        """The first look: the (probes, records) distances, and the index of the rotation that gave each."""

    def second_look(self, record: Array, descriptor: Array, records: Array, descriptors: Array, first: Array) -> Array:
        """The final distances from one template to others, given the first look's. For most schemes they are those."""
        return first

    def compare(self, record: Array, descriptor: Array, other: Array, other_descriptor: Array) -> tuple[float, float]:
        """The final distance of one pair, and how far the other eye is turned, in degrees."""
        scores, best = self.scan([self.prepare(record)], other[None])
        return scores.item(), self.rotation_deg(best.item())

    def first_look_limit(self, limit: float) -> float:
        """The greatest distance at the first look that can be within `limit` after the second."""
        return limit

    @abstractmethod
    def rotation_deg(self, index: int) -> float:
        """The angle by which the reference is turned from the probe, in the direction of the scheme's columns."""

    def threshold_at(self, fmr: float = DEFAULT_FMR, raw: float | None = None) -> float:
        """The greatest distance that counts as a match at this false match rate, or else `raw` if that is given."""
        if raw is not None:
            if not 0 <= raw < 1:
                raise InputError(f"threshold is {raw}; expected a distance of at least 0 and below 1")
            return raw
        if self.threshold is None:
            raise InputError(
                f"the scheme {self.name} has no threshold: pass threshold=, or get one from your own codes with "
                "fastiris.calibrate"
            )
        depth = tail_depth(checked_rate(fmr, "fmr")) / DEFAULT_DEPTH
        return max(self.chance - (self.chance - self.threshold) * depth, 0.0)

    @cached_property
    def rules(self) -> type["Scheme"]:
        """The class whose code scores this scheme. A subclass that only fills in parameters adds none."""
        parameters = {each.name for each in fields(self)}
        for kind in type(self).__mro__:
            own = {name for name in vars(kind) if not name.startswith("_")} - parameters
            inherited = set().union(*map(dir, kind.__bases__))
            if own & inherited:
                return kind
        return type(self)

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        compared = [each.name for each in fields(self.rules) if each.compare]
        return self.rules, *(getattr(self, name) for name in compared)

    def is_comparable(self, other: "Scheme") -> bool:
        """Whether two schemes differ in no more than their thresholds."""
        return other is self or other._identity == self._identity

    def require(self, other: "Scheme") -> None:
        """Refuse a template of another scheme."""
        if self.is_comparable(other):
            return
        show = repr if str(self) == str(other) else str
        raise IncompatibleError(
            f"a template of scheme {show(other)} cannot be compared with one of scheme {show(self)}"
        )


def strictest(schemes: Sequence[Scheme], fmr: float = DEFAULT_FMR) -> Scheme:
    """Of comparable schemes, the one with the lowest threshold at this rate; one without any comes last."""
    if len(set(map(id, schemes))) == 1:  # templates share one object as a rule
        return schemes[0]
    return min(schemes, key=lambda scheme: math.inf if scheme.threshold is None else scheme.threshold_at(fmr))
