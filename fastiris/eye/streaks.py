"""Mask what is both strong and long: a mirrored window, a smear, a hair. An iris's own strong features are compact.

Everyone before the same camera shares such things, so strangers would match by them.
"""

from fastiris.eye.strip import Strip
from fastiris.kernels.streaks import StreakRule, mask_streaks

# 48 pixels of a strip are about 0.4 iris radii. Its first and last rows hold the two edges, which are long by nature.
RULE = StreakRule(level=1.5, least_length=48, margin=3, first_row=3, last_row=73)
LEAST_SHARE = 0.015  # of the strip; less adds too little to a score to repay enhancing it again
MOST_ROUNDS = 3  # a soft patch lifts its own background, and shows its rim only once its middle is masked


def without_streaks(strip: Strip) -> Strip:
    """The strip with its streaks masked."""
    for _ in range(MOST_ROUNDS):
        narrowed = Strip(strip.pixels, mask_streaks(strip.texture, strip.mask, RULE))
        if strip.visible_share - narrowed.visible_share < LEAST_SHARE:
            break
        strip = narrowed
    return strip
