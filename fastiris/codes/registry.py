"""Schemes by name, and as the plain data that galleries and templates store."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any, TypeAlias

from fastiris.checks import Array
from fastiris.coarse.model import Model
from fastiris.codes.bits import BitScheme
from fastiris.codes.scheme import Scheme, strictest
from fastiris.codes.schemes import fastiris, ma, masek, open_iris, osiris, usit
from fastiris.errors import IncompatibleError, InputError
from fastiris.eye.normalization import Segmentation
from fastiris.eye.strip import Strip

Encoder: TypeAlias = Callable[[Strip, Segmentation | None, Model], tuple[Scheme, Array]]

ENCODERS: dict[str, Encoder] = {
    "fastiris": fastiris.make_record,
    "ma": ma.make_record,
    "open-iris": open_iris.make_record,
}
BIT_SCHEMES = {
    scheme.name: scheme for scheme in (fastiris.FASTIRIS, open_iris.OPEN_IRIS, osiris.OSIRIS, usit.USIT, masek.MASEK)
}
CLASSES: dict[str, type[Scheme]] = {name: type(scheme) for name, scheme in BIT_SCHEMES.items()}
CLASSES["ma"] = ma.MaScheme


def encoder_of(scheme: str | Scheme) -> Encoder:
    """The encoder of a scheme that can be made from images."""
    name = scheme.name if isinstance(scheme, Scheme) else scheme
    if name not in ENCODERS:
        raise InputError(f"images cannot be encoded as {name!r}; the schemes that can are {', '.join(ENCODERS)}")
    return ENCODERS[name]


def bit_scheme(scheme: str | BitScheme) -> BitScheme:
    """A scheme of bits, given as itself or by name."""
    if isinstance(scheme, BitScheme):
        return scheme
    if scheme not in BIT_SCHEMES:
        raise InputError(f"the scheme is {scheme!r}; expected one of {', '.join(BIT_SCHEMES)}, or a BitScheme")
    return BIT_SCHEMES[scheme]


def describe(scheme: Scheme) -> dict[str, Any]:
    """A scheme as plain data. Its name says how it is scored, unless it is `plain`: a Hamming distance and no more."""
    rules = scheme.rules
    if rules is not BitScheme and rules is not CLASSES.get(scheme.name):
        raise InputError(
            f"the scheme {scheme} has code of its own, or has lost its name, so it cannot be stored; describe it with "
            "the parameters of BitScheme alone"
        )
    settings = {each.name: getattr(scheme, each.name) for each in fields(rules)}
    return {**settings, "plain": rules is BitScheme}


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has `kind` in place of `plain`, and open-iris's own limit as the threshold of open-iris's scheme."""
    upgraded = {name: value for name, value in description.items() if name != "kind"}
    if description["kind"] == "OpenIrisScheme" and description["threshold"] == open_iris.UPSTREAM_LIMIT:
        upgraded["threshold"] = open_iris.OPEN_IRIS.threshold
    return {**upgraded, "plain": description["kind"] == "BitScheme"}


@lru_cache(maxsize=64)
def _restore(items: tuple[tuple[str, Any], ...]) -> Scheme:
    settings = dict(items)
    rules = BitScheme if settings.pop("plain") else CLASSES.get(settings["name"])
    if rules is None:
        raise IncompatibleError(f"the scheme {settings['name']} needs a newer fastiris")
    scheme = rules(**settings)
    shipped = BIT_SCHEMES.get(scheme.name)
    if shipped and rules is not BitScheme and tuple(settings["shape"]) != shipped.shape:
        raise IncompatibleError(f"the scheme {scheme} has a shape that this fastiris does not know")
    if shipped and describe(shipped) == describe(scheme):
        return shipped
    return scheme


def restore(description: dict[str, Any]) -> Scheme:
    """The inverse of `describe`; the same object each time, so that its tables are shared."""
    if "kind" in description:
        description = _from_format_1(description)
    hashable = []
    for name, value in description.items():
        hashable.append((name, tuple(value) if isinstance(value, list) else value))
    return _restore(tuple(hashable))


def no_laxer_than_shipped(scheme: Scheme) -> Scheme:
    """The scheme of a template that arrives. It may tighten the threshold that fastiris ships, but not loosen it."""
    shipped = BIT_SCHEMES.get(scheme.name)
    if shipped is None or shipped is scheme:
        return scheme
    if not shipped.is_comparable(replace(scheme, version=shipped.version)):
        return scheme
    threshold = strictest([shipped, scheme]).threshold
    return restore({**describe(scheme), "threshold": threshold, "chance": shipped.chance})
