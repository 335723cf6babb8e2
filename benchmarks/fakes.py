"""What the inspector refuses among real prints, lenses and live eyes: python benchmarks/fakes.py"""

import itertools

import numpy as np
from datasets import NAMES, Extracted, entries

import fastiris
from fastiris.eye.inspector import REFUSALS

LIVE = (*NAMES, "ubiris2")
SMALL_SETS = ("lenses-off", "portraits", "cataracts", "lenses", "prints")


def reasons(listed):
    """Why each image is refused; "" if it is not."""
    results = fastiris.extract_many(listed, eyes=True)
    return np.array([getattr(result, "reason", "") for result in results])


def report(title, found):
    paper, lens = (np.count_nonzero(found == reason) for reason in REFUSALS)
    print(f"| {title} | {len(found):,} | {paper} | {lens} |")


def report_strangers(allow):
    """The pairs of different eyes in lenses that match."""
    lenses = Extracted("lenses", allow=allow)
    pairs = itertools.combinations(zip(*lenses.pick(True), strict=True), 2)
    matched = sum(a_id != b_id and fastiris.compare(a, b).is_match for (a_id, a), (b_id, b) in pairs)
    print(f"With allow={allow!r}, {lenses.usable.sum()} lenses give templates, and {matched} pairs of strangers match.")


def main():
    print("| Set | Images | Refused as paper | Refused as a lens |\n|---|---|---|---|")
    for name in LIVE:
        listed = entries(name)
        found = reasons(listed)
        is_odd = np.array([int(entry.id.split("/")[0]) % 2 == 1 for entry in listed])
        report(f"`{name}`, odd subjects", found[is_odd])
        report(f"`{name}`, even subjects", found[~is_odd])
    for name in SMALL_SETS:
        report(f"`{name}`", reasons(entries(name)))
    report_strangers(allow=())
    report_strangers(allow="printed_lens")


if __name__ == "__main__":
    main()
