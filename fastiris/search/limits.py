"""The distance up to which a search accepts a row: the more it compares, the stricter."""

from fastiris.codes.people import chances
from fastiris.codes.scheme import DEFAULT_FMR, Scheme, checked_rate

DEFAULT_FPIR = 1e-3
EARLY_STOP_FACTOR = 1e-3  # a search stops early at a match that is this much less likely by chance than it need be


def _rate(fpir: float, comparisons: int) -> float:
    return min(DEFAULT_FMR, checked_rate(fpir, "fpir") / max(comparisons, 1))


def chances_per_row(templates: int) -> int:
    """How many chances a probe of so many templates has with each row, where the ids hold two eyes."""
    return chances(templates, 2) // 2


def identification_limit(
    scheme: Scheme, comparisons: int, fpir: float = DEFAULT_FPIR, threshold: float | None = None, templates: int = 1
) -> float:
    """The limit at which any of so many comparisons of strangers matches with the chance `fpir`; or `threshold`.

    It is stricter for a probe of several `templates`.
    """
    return scheme.threshold_at(_rate(fpir, comparisons) / chances_per_row(templates), threshold)


def early_stop_limit(scheme: Scheme, comparisons: int, fpir: float, limit: float) -> float:
    """The distance within which a match makes it needless to look for a closer one."""
    if scheme.threshold is None:
        return limit / 2
    return min(limit, scheme.threshold_at(_rate(fpir, comparisons) * EARLY_STOP_FACTOR))
