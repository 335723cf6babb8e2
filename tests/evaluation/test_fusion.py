import numpy as np

from fastiris.evaluation import ErrorCurve, Fusion


def test_fusion_weighs_each_user_by_what_helps_them():
    rng, mated = np.random.default_rng(0), np.arange(600) < 200
    match, helpful, useless = rng.normal(size=(3, 600)) - [2 * mated, 2 * mated, 0 * mated]
    common = Fusion.fit(match, helpful, mated)
    assert common.weight >= 0.35 and common.for_user(match, useless, mated).weight <= 0.25
    fused = common.fuse(match, helpful)
    assert ErrorCurve.of(fused[mated], fused[~mated]).eer() < 0.7 * ErrorCurve.of(match[mated], match[~mated]).eer()
