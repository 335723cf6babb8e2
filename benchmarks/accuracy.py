"""Recognition on the real sets, at default settings: python benchmarks/accuracy.py [--textons] [SET ...]"""

import sys
from dataclasses import replace

import datasets
import numpy as np

import fastiris
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.codes.template import NO_DESCRIPTOR
from fastiris.evaluation import ErrorCurve

RATES = (1e-3, 1e-4, 1e-5, 1e-6)
TAIL = 0.41  # no error rate that is asked for here depends on larger distances
RESAMPLES = 200


def summary(mated, others):
    curve = ErrorCurve.of(mated, others)
    return f"EER {curve.eer():.3%}, missed at the default {curve.rates_at(FASTIRIS.threshold)[1]:.2%}"


def false_matches(others, total, rates=RATES):
    counts = {fmr: np.count_nonzero(others <= FASTIRIS.threshold_at(fmr)) for fmr in rates}
    return ", ".join(f"{fmr:g}: {count / total:.1e} ({count})" for fmr, count in counts.items()) + f" of {total:,}"


def identification(data):
    """The first image of each eye is enrolled, and all others are probes."""
    gallery, (ids, probes) = fastiris.Gallery(), data.pick(data.later)
    gallery.add(*data.pick(~data.later))
    found = [(each.id == name) for each, name in zip(gallery.identify_many(probes), ids, strict=True) if each]
    return f"{sum(found) / data.later.sum():.2%} right and {found.count(False)} wrong of {data.later.sum()} probes"


def misses_by_subject(data, table):
    """Each subject's mated pairs that are missed where the false match rate is 1e-4, and all its mated pairs."""
    limit = np.quantile(data.pairs(table)[1], 1e-4, method="lower")
    rows, columns = np.nonzero(np.triu(data.ids[:, None] == data.ids, 1))
    subjects = np.unique(data.subjects, return_inverse=True)[1][rows]
    return np.bincount(subjects, table[rows, columns] > limit), np.bincount(subjects)


def gain_from_textons(data, table):
    """With a 95% interval from resampling subjects, the same for both."""
    without = data.distances(lambda template: replace(template, descriptor=NO_DESCRIPTOR))
    (before, pairs), (after, _) = misses_by_subject(data, without), misses_by_subject(data, table)
    draws = np.random.default_rng(0).integers(len(pairs), size=(RESAMPLES, len(pairs)))
    low, high = np.quantile((before - after)[draws].sum(1) / pairs[draws].sum(1), [0.025, 0.975])
    eers = [ErrorCurve.of(*data.pairs(each)).eer() for each in (without, table)]
    rates = before.sum() / pairs.sum(), after.sum() / pairs.sum()
    return "EER {:.3%} -> {:.3%}; FNMR at FMR 1e-4 {:.2%} -> {:.2%}".format(*eers, *rates) + (
        f", a gain of {low:.2%} to {high:.2%}"
    )


def main(names, textons):
    tails, total = [], 0
    for name in names:
        data = datasets.Extracted(name)
        table = data.distances()
        mated, others = data.pairs(table)
        print(f"{name}: {len(table)} images, {(~data.usable).sum()} refused\n  all pairs: {summary(mated, others)}")
        print("  even subjects only:", summary(*data.pairs(table, data.subjects % 2 == 0)))
        print("  false matches at a requested", false_matches(others, len(others)))
        print("  identification:", identification(data), flush=True)
        if textons:
            print("  textons:", gain_from_textons(data, table), flush=True)
        tails.append(others[others < TAIL])
        total += len(others)
    print("pooled:", false_matches(np.concatenate(tails), total, (*RATES, 1e-7)))


if __name__ == "__main__":
    main([each for each in sys.argv[1:] if each != "--textons"] or datasets.NAMES, "--textons" in sys.argv)
