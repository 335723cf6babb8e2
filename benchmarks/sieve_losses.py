"""What the sieve loses of the full scan's matches, on real eyes: python benchmarks/sieve_losses.py [FOLDER]

Every image of each set is a probe against all its others. Whether a pair survives depends on the limit and not on the
other rows, so this runs at the limits of large galleries without scanning them. With FOLDER, some probes of each set
also search a million rows (crowd.py), once through the sieve and once in full.
"""

import sys

import crowd
import datasets
import numpy as np
from PIL import Image, ImageFilter

import fastiris
from fastiris.search.limits import identification_limit
from fastiris.search.sieve import LEAST_ROWS

COMPARISONS = {"10,000 rows": 10**4, "a million rows": 10**6, "dedup of 100,000": 5 * 10**9}
PROBES_AMONG_A_MILLION = 12  # of each set


def blurred(name, sigma_px):
    def blur(entry):
        return np.asarray(Image.fromarray(fastiris.read_image(entry)).filter(ImageFilter.GaussianBlur(sigma_px)))

    results = fastiris.extract_many(map(blur, datasets.entries(name)))
    return [each for each in results if isinstance(each, fastiris.Template)]


def half_hidden(templates):
    """Each without a random half of its ring, which leaves many mates barely matching."""
    rng, hidden = np.random.default_rng(0), []
    for template in templates:
        code, mask = template.to_bits()
        mask[(rng.integers(len(mask)) + np.arange(len(mask) // 2)) % len(mask)] = False
        hidden.append(fastiris.Template.from_bits(code, mask, template.scheme))
    return hidden


def all_pairs(name, templates):
    gallery, table = fastiris.Gallery(), fastiris.distances(templates, templates)
    np.fill_diagonal(table, np.inf)
    gallery.add("generated", crowd.source().draw(LEAST_ROWS))  # the sieve makes its trial on the first rows
    gallery.add(map(str, range(len(templates))), templates)
    cells = []
    for comparisons in COMPARISONS.values():
        limit, found = identification_limit(gallery.scheme, comparisons), np.zeros(table.shape, bool)
        for row, matches in zip(found, gallery.matches_many(templates, threshold=limit), strict=True):
            row[[int(each.id) for each in matches if each.id != "generated"]] = True
        cells.append(f"{np.sum((table <= limit) & ~found)} of {np.sum(table <= limit):,}")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def among_a_million(folder, sets):
    with crowd.gallery(folder, 10**6) as gallery:
        for name, templates in sets.items():
            probes = templates[:: len(templates) // PROBES_AMONG_A_MILLION][:PROBES_AMONG_A_MILLION]
            others = [each for each in templates if not any(each is probe for probe in probes)]
            ids = [f"{name} {i}" for i in range(len(others))]
            gallery.add(ids, others)
            try:
                limit, lost, found = identification_limit(gallery.scheme, len(gallery)), 0, 0
                for whole, sieved in zip(
                    gallery.search_many(probes, 40), gallery.matches_many(probes, 40), strict=True
                ):
                    matches = {each for each in whole if each.distance <= limit}
                    lost, found = lost + len(matches - set(sieved)), found + len(matches)
            finally:
                gallery.remove(ids)
            print(f"{name}: {len(probes)} probes among a million lose {lost} of {found} matches", flush=True)


def main(folder=None):
    sets = {name: crowd.extracted(name).pick(True)[1] for name in datasets.NAMES}
    harder = {"mmu, blurred by 2 px": blurred("mmu", 2), "lamp, half hidden": half_hidden(sets["lamp"])}
    print(f"| Matches lost | {' | '.join(COMPARISONS)} |\n{'|---' * (len(COMPARISONS) + 1)}|")
    for name, templates in (sets | harder).items():
        all_pairs(name, templates)
    if folder:
        among_a_million(folder, sets)


if __name__ == "__main__":
    main(*sys.argv[1:])
