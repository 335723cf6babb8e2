"""Quality on MOSIP's scale, whose pass mark is 60."""

import numpy as np

from fastiris.pipeline import Extraction

PASS_MARK = 60
RELIABLE_QUALITY = 30  # from here up, near-infrared eyes miss under 1% of their mates; see benchmarks/mosip_quality.py


def mosip_quality(extraction: Extraction) -> float:
    """From 0 to 100, in the order of `Template.quality`. An eye that is refused gets 0, and a doubtful one fails."""
    if extraction.template is None or extraction.template.quality is None:
        return 0.0
    score = float(np.interp(extraction.template.quality, [0, RELIABLE_QUALITY, 100], [0, PASS_MARK, 100]))
    return score if extraction.doubt is None else min(score, PASS_MARK - 1.0)
