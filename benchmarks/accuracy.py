"""Recognition on the real sets, at default settings: python benchmarks/accuracy.py"""

import datasets
import numpy as np

import fastiris
from fastiris.codes.schemes.fastiris import FASTIRIS
from fastiris.evaluation import ErrorCurve


def all_distances(data):
    """A refused image matches nothing."""
    table, templates = np.full((len(data.ids),) * 2, np.inf), data.pick(True)[1]
    table[np.ix_(data.usable, data.usable)] = fastiris.distances(templates, templates)
    return table


def verification(data, table, which):
    pairs, same = np.triu(np.outer(which, which), 1), data.ids[:, None] == data.ids
    curve = ErrorCurve.of(table[pairs & same], table[pairs & ~same])
    return (
        curve,
        f"EER {curve.eer():.3%}, FNMR {curve.fnmr_at(1e-3):.2%} at FMR 0.1%, {curve.fnmr_at(1e-5):.2%} at 0.001%",
    )


def identification(data):
    """The first image of each eye is enrolled, and all others are probes."""
    gallery, (ids, probes) = fastiris.Gallery(), data.pick(data.later)
    gallery.add(*data.pick(~data.later))
    found = [(each.id == name) for each, name in zip(gallery.identify_many(probes), ids, strict=True) if each]
    return f"{sum(found) / data.later.sum():.2%} right and {found.count(False)} wrong of {data.later.sum()} probes"


def kept_by_the_index(data):
    """For each subject: its eyes' first images among all images of the other subjects."""
    right = {"exhaustive": [], "default": [], "budget=0.01": []}
    for subject in np.unique(data.subjects):
        own, gallery = data.subjects == subject, fastiris.Gallery()
        gallery.add(*data.pick(~own | ~data.later))
        ids, probes = data.pick(own & data.later)
        for name, options in zip(right, ({"strategy": "exhaustive"}, {}, {"budget": 0.01}), strict=True):
            found = gallery.identify_many(probes, **options)
            right[name] += [bool(each) and each.id == truth for each, truth in zip(found, ids, strict=True)]
    full = np.array(right.pop("exhaustive"))
    return f"of {full.sum()} right answers, " + ", ".join(
        f"{name} keeps {np.mean(np.array(hits)[full]):.2%}" for name, hits in right.items()
    )


if __name__ == "__main__":
    for name in datasets.NAMES:
        data = datasets.Extracted(name)
        table = all_distances(data)
        curve, whole = verification(data, table, np.ones(len(table), bool))
        print(f"{name}: {len(table)} images, {(~data.usable).sum()} refused\n  all pairs: {whole}")
        print("  even subjects only:", verification(data, table, data.subjects % 2 == 0)[1])
        for fmr in (1e-3, 1e-4, 1e-5, 1e-6):
            print(
                "  requested FMR {:g}: FMR {:.1e}, FNMR {:.2%}".format(fmr, *curve.rates_at(FASTIRIS.threshold_at(fmr)))
            )
        print("  identification:", identification(data))
        print("  index:", kept_by_the_index(data), flush=True)
        other = datasets.Extracted(name, scheme="ma")
        curve, scheme = (
            verification(other, all_distances(other), np.ones(len(table), bool))[0],
            other.templates[0].scheme,
        )
        rates = ", ".join(
            "{:g}: FMR {:.1e}, FNMR {:.1%}".format(fmr, *curve.rates_at(scheme.threshold_at(fmr)))
            for fmr in (1e-3, 1e-6)
        )
        print(f"  Ma's scheme, shipped projection: EER {curve.eer():.2%}; requested {rates}", flush=True)
