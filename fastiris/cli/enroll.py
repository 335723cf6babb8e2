"""fastiris enroll"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import click

from fastiris.cli import options
from fastiris.cli.output import Report, warn
from fastiris.cli.people import REMEDY, Visit, people_in, visits_of
from fastiris.cli.sources import Reader, Result, error_of, eye_columns, of_scheme, path_columns, row_of, templates_in
from fastiris.enrolment.admission import KEPT_PER_EYE, Admission, usable
from fastiris.errors import ConflictError, NoIrisError
from fastiris.gallery import Gallery
from fastiris.ids import checked_id

COMMIT_EVERY = 256  # images; an interrupted run keeps what it has printed
CHEAP_GALLERY = 10_000  # templates: searching this many costs less than extracting one image
CHEAP_COMPARISONS = 10_000_000  # about a second


def _batches(visits: Iterable[Visit]) -> Iterator[list[Visit]]:
    """About `COMMIT_EVERY` images at a time, without parting anyone's."""
    batch, size = [], 0
    for visit in visits:
        batch.append(visit)
        size += len(visit)
        if size >= COMMIT_EVERY:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _screened(gallery: Gallery, batch: list[Visit], min_quality: float) -> list[Visit]:
    """Fail each file that is too poor or of another scheme. A new gallery takes the scheme that most files have."""
    schemes = Counter(result[0].scheme for _, result in chain(*batch) if isinstance(result, list))

    def screened(result: Result) -> Result:
        try:
            return usable(result, min_quality) if isinstance(result, list) else result
        except NoIrisError as error:
            return error

    if not schemes:
        return batch
    scheme = schemes.most_common(1)[0][0] if isinstance(gallery.scheme, str) else gallery.scheme
    return [[(entry, screened(of_scheme(result, scheme))) for entry, result in visit] for visit in batch]


def _show(report: Report, visit: Visit, admission: Admission, tally: Counter[str]) -> None:
    for other in admission.other_ids if admission.added else ():
        warn(f"{admission.id!r} has an eye that {other!r} holds too; --reject-duplicates refuses such ids")
    outcomes = {id(each): "added" for each in admission.added} | {id(each): "known" for each in admission.known}
    for entry, result in visit:
        if failure := error_of(result) or admission.error:
            report.fail(entry.path, failure)
            extra = {"conflict": list(failure.ids)} if isinstance(failure, ConflictError) else {}
            report.show(row_of(entry, failure, id=entry.id, quality=None, outcome="failed", **extra))
            continue
        for template in result:  # type: ignore[union-attr]
            outcome = outcomes.get(id(template), "not_needed")
            tally[outcome] += 1
            extra = {"duplicate_of": list(admission.other_ids)} if admission.other_ids else {}
            report.show(row_of(entry, id=entry.id, **eye_columns(template), outcome=outcome, **extra))


def _summarise(tally: Counter[str], failures: int, size: int) -> None:
    if tally["clashes"]:
        warn(f"{tally['clashes']} ids were refused as another person's. {REMEDY}")
    if tally["unsearched"]:
        warn(f"{tally['unsearched']} ids were not searched for in so large a gallery; run dedup with --since")
    spare = f"{tally['not_needed']} not needed, " if tally["not_needed"] else ""
    warn(f"{tally['added']} added, {tally['known']} already there, {spare}{failures} failed; the gallery holds {size}")


@click.command()
@options.gallery
@options.inputs
@click.option("--id", "name", metavar="ID", help="All images are this person's; keep the best few of each eye.")
@options.id_pattern
@click.option("--side", type=click.Choice(["left", "right"], case_sensitive=False), help="Which eye the images show.")
@click.option("--min-quality", type=click.FloatRange(0, 100), default=0, help="Refuse images that score less.")
@click.option("--reject-duplicates", is_flag=True, help="Refuse an eye that another id holds, instead of warning.")
@options.trust_ids
@options.file_format
@options.scheme
@options.model
@options.scheduler
@options.as_json
def enroll(
    gallery_path: str,
    inputs: tuple[str, ...],
    name: str | None,
    id_pattern: str | None,
    side: str | None,
    min_quality: float,
    reject_duplicates: bool,
    trust_ids: bool,
    file_format: str | None,
    scheme: str | None,
    model: str | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Add images or template files to a gallery, creating it if need be.

    An image's id is its folder below the INPUT, or else its name. What an id already holds is not added again, and
    another person's eyes are refused.
    """
    if name is not None and id_pattern is not None:
        raise click.UsageError("give --id or --id-pattern, not both")
    if name is not None:
        checked_id(name)
    with Gallery(gallery_path, model=model, scheme=scheme) as gallery:
        reader = Reader(gallery.model, gallery.scheme, file_format, scheduler, side)
        if name is None:
            people = people_in(reader, inputs, id_pattern, need_ids=True, trust_ids=trust_ids)
        else:
            people = [[replace(entry, id=name) for entry in reader.entries(inputs)]]
        entries, tally = list(chain(*people)), Counter[str]()
        widths = {"id": max(len(entry.id) for entry in entries), "side": 5, "quality": 7, "outcome": 0}
        with Report(as_json, path_columns(entries) | widths, len(entries)) as report:
            for batch in _batches(visits_of(reader, people, report)):
                cheap = len(gallery) <= max(CHEAP_GALLERY, CHEAP_COMPARISONS / len(entries))
                visits = _screened(gallery, batch, min_quality)
                admissions = gallery.enroll_many(
                    [(visit[0][0].id, templates_in(visit)) for visit in visits],
                    keep=None if name is None else KEPT_PER_EYE,
                    duplicates="refuse" if reject_duplicates else "report" if cheap else "ignore",
                    trust_ids=trust_ids,
                )
                for visit, admission in zip(visits, admissions, strict=True):
                    _show(report, visit, admission, tally)
                    tally["unsearched"] += bool(admission.added) and not (cheap or reject_duplicates)
                    tally["clashes"] += name is None and getattr(admission.error, "ids", ()) == (admission.id,)
            _summarise(tally, report.failures, len(gallery))
