"""The time and the memory of one large `enroll_many`: python benchmarks/enrolment.py FOLDER PEOPLE [--eyes 2]

The memory is the growth of the process's peak during the call, so it leaves out the templates that are passed in.
"""

import argparse
import resource
import time

import fastiris
from fastiris import synthetic


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(folder, count, eyes):
    templates = synthetic.templates(count * eyes)
    people = [(str(number), templates[number * eyes : (number + 1) * eyes]) for number in range(count)]
    people.append(("twice", people[0][1]))
    before_mb = peak_mb()
    start = time.perf_counter()
    with fastiris.Gallery(folder) as gallery:
        admissions = gallery.enroll_many(people)
    seconds = time.perf_counter() - start
    refused = [admission.id for admission in admissions if admission.error]
    print(f"{count:,} people in {seconds:.1f} s; {len(refused)} refused, the last of them {refused[-1]!r}")
    print(f"the peak grew by {peak_mb() - before_mb:.0f} MB, from {before_mb:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="for a new gallery")
    parser.add_argument("people", type=int)
    parser.add_argument("--eyes", type=int, choices=(1, 2), default=1)
    options = parser.parse_args()
    main(options.folder, options.people, options.eyes)
