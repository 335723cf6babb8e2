"""Mask what is both strong and long: a mirrored window, a smear, a hair. An iris's own strong features are compact.

Everyone before the same camera shares such things, so strangers would match by them. See csrc/eye/streaks.pyx.
"""

STREAK_RULE = {
    "level": 1.5,  # a streak lies beyond ± this, in the texture's units
    "least_length": 48,  # of the diagonal of its bounding box, in pixels of the strip; about 0.4 iris radii
    "margin": 3,  # of pixels that are masked around it
    "first_row": 3,  # the strip's first and last rows hold the two edges, which are long by nature
    "last_row": 73,
    "least_share": 0.015,  # of the strip; less adds too little to a score to repay enhancing it again
    "most_rounds": 3,  # a soft patch lifts its own background, and shows its rim only once its middle is masked
}
