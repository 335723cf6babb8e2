import numpy as np

import fastiris


def test_generated_templates_are_strangers_to_each_other_and_to_their_examples(strangers, captures):
    some = [*strangers[:200], *(each[0] for each in captures[5:])]
    others = ~np.eye(len(some), dtype=bool)
    assert fastiris.distances(some, some)[others].min() > some[0].scheme.threshold
    descriptors = np.array([each.descriptor for each in some], float)
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True)
    assert np.abs(descriptors @ descriptors.T)[others].max() < 0.6
