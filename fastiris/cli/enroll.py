"""fastiris enroll"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import click

from fastiris.audit import AuditLog
from fastiris.cli import camera, options
from fastiris.cli.output import Report, warn
from fastiris.cli.people import REMEDY, PersonResults, by_person, people_in
from fastiris.cli.sources import (
    Extracted,
    Reader,
    Result,
    error_of,
    eye_columns,
    of_scheme,
    path_columns,
    result_of,
    row_of,
    templates_in,
)
from fastiris.codes.scheme import Scheme
from fastiris.decision import require_no_crowd
from fastiris.enrolment.admission import Admission, duplicates_rule
from fastiris.enrolment.selection import KEPT_PER_EYE, usable
from fastiris.errors import ConflictError, NoIrisError
from fastiris.gallery import Gallery
from fastiris.ids import checked_id
from fastiris.inputs.listing import ListedImage

COMMIT_EVERY = 256  # images; an interrupted run keeps what it has printed


def _of_one_person(extracted: Extracted) -> Result:
    """A file's templates. It fails if a frame shows eyes that are no pair."""
    if isinstance(extracted, list):
        try:
            require_no_crowd(extracted)
        except NoIrisError as error:
            return error
    return result_of(extracted)


def _people_of(
    reader: Reader, inputs: tuple[str, ...], name: str | None, id_pattern: str | None, trust_ids: bool
) -> list[list[ListedImage]]:
    if name is None:
        return people_in(reader, inputs, id_pattern, need_ids=True, trust_ids=trust_ids)
    return [[replace(entry, id=name) for entry in reader.entries(inputs)]]


def _batches(people: Iterable[PersonResults]) -> Iterator[list[PersonResults]]:
    """About `COMMIT_EVERY` images at a time, without parting anyone's."""
    batch = []
    images = 0
    for results in people:
        batch.append(results)
        images += len(results)
        if images >= COMMIT_EVERY:
            yield batch
            batch = []
            images = 0
    if batch:
        yield batch


def _scheme_for(gallery: Gallery, batch: list[PersonResults]) -> str | Scheme:
    """The gallery's own. A new one takes the scheme that most templates have."""
    if isinstance(gallery.scheme, Scheme):
        return gallery.scheme
    counts = Counter(template.scheme for template in templates_in(chain(*batch)))
    return max(counts, key=counts.__getitem__) if counts else gallery.scheme


def _screened(result: Result, scheme: str | Scheme, min_quality: float) -> Result:
    """Fail a file that is too poor or of another scheme."""
    result = of_scheme(result, scheme)
    try:
        return usable(result, min_quality) if isinstance(result, list) else result
    except NoIrisError as error:
        return error


def _show(report: Report, results: PersonResults, admission: Admission, tally: Counter[str]) -> None:
    if admission.added:
        for other in admission.other_ids:
            warn(f"{admission.id!r} has an eye that {other!r} holds too; --reject-duplicates refuses such ids")
    outcomes = {id(template): "added" for template in admission.added}
    outcomes |= {id(template): "known" for template in admission.known}
    duplicate_column = {"duplicate_of": list(admission.other_ids)} if admission.other_ids else {}
    for entry, result in results:
        failure = error_of(result) or admission.error
        if failure:
            report.fail(entry.path, failure)
            conflict_column = {"conflict": list(failure.ids)} if isinstance(failure, ConflictError) else {}
            report.show(row_of(entry, failure, id=entry.id, quality=None, outcome="failed", **conflict_column))
        elif isinstance(result, list):
            for template in result:
                outcome = outcomes.get(id(template), "not_needed")
                tally[outcome] += 1
                report.show(row_of(entry, id=entry.id, **eye_columns(template), outcome=outcome, **duplicate_column))


def _is_clash(admission: Admission) -> bool:
    """Whether the id was refused as another person's, and not for an eye that another id holds."""
    return isinstance(admission.error, ConflictError) and admission.error.ids == (admission.id,)


def _summarise(tally: Counter[str], failures: int, size: int) -> None:
    if tally["clashes"]:
        warn(f"{tally['clashes']} ids were refused as another person's. {REMEDY}")
    if tally["unsearched"]:
        warn(f"{tally['unsearched']} ids were not searched for in so large a gallery; run dedup with --since")
    spare = f"{tally['not_needed']} not needed, " if tally["not_needed"] else ""
    warn(f"{tally['added']} added, {tally['known']} already there, {spare}{failures} failed; the gallery holds {size}")


@click.command()
@options.gallery
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--id", "name", metavar="ID", help="All images are this person's; keep the best few of each eye.")
@click.option("--video", metavar="SOURCE", help="Take the best frames of a camera, a stream or a file; it needs --id.")
@camera.video_options
@camera.screen
@camera.port
@options.id_pattern
@click.option("--side", type=click.Choice(["left", "right"], case_sensitive=False), help="Which eye the images show.")
@click.option("--min-quality", type=click.FloatRange(0, 100), default=0, help="Refuse images that score less.")
@click.option("--reject-duplicates", is_flag=True, help="Refuse an eye that another id holds, instead of warning.")
@options.trust_ids
@options.file_format
@options.scheme
@options.model
@options.scheduler
@options.allow
@options.audit_log
@options.as_json
def enroll(
    gallery_path: str,
    inputs: tuple[str, ...],
    name: str | None,
    video: str | None,
    video_options: dict[str, str],
    has_screen: bool,
    port: int,
    id_pattern: str | None,
    side: str | None,
    min_quality: float,
    reject_duplicates: bool,
    trust_ids: bool,
    file_format: str | None,
    scheme: str | None,
    model: str | None,
    scheduler: str | None,
    allow: frozenset[str],
    audit: AuditLog,
    as_json: bool,
) -> None:
    """Add images, template files or a live capture to a gallery, creating it if need be.

    An image's id is its folder below the INPUT, or else its name. What an id already holds is not added again, and
    another person's eyes are refused.
    """
    if name is not None and id_pattern is not None:
        raise click.UsageError("give --id or --id-pattern, not both")
    if bool(inputs) == (video is not None):
        raise click.UsageError("give an INPUT or --video, not both" if inputs else "give an INPUT, or --video")
    if video is None and (has_screen or video_options):
        raise click.UsageError("--screen and --video-option need --video")
    if video is not None and name is None:
        raise click.UsageError("--video needs --id")
    if name is not None:
        checked_id(name)
    with Gallery(gallery_path, model=model, scheme=scheme) as gallery:
        reader = Reader(
            gallery.model, gallery.scheme, file_format=file_format, scheduler=scheduler, side=side, allow=allow
        )
        all_results: Iterable[tuple[ListedImage, Result]]
        if name is not None and video is not None:
            video_name, captured = camera.captured(reader, video, video_options, port if has_screen else None)
            people = [[ListedImage(video_name, id=name)]]
            all_results = [(people[0][0], captured)]
        else:
            people = _people_of(reader, inputs, name, id_pattern, trust_ids)
            extractions = reader.extract(list(chain(*people)))
            all_results = ((entry, _of_one_person(extracted)) for entry, extracted in extractions)
        entries = list(chain(*people))
        tally = Counter[str]()
        widths = {"id": max(len(entry.id) for entry in entries), "side": 5, "quality": 7, "outcome": 0}
        with Report(as_json, path_columns(entries) | widths, len(entries)) as report:
            for batch in _batches(by_person(report.advancing(all_results), people)):
                batch_scheme = _scheme_for(gallery, batch)
                offers = []
                for results in batch:
                    results[:] = [(entry, _screened(result, batch_scheme, min_quality)) for entry, result in results]
                    first_entry, _ = results[0]
                    offers.append((first_entry.id, templates_in(results)))
                duplicates = duplicates_rule(reject_duplicates, len(gallery), len(entries))
                keep = None if name is None else KEPT_PER_EYE
                admissions = gallery.enroll_many(offers, keep=keep, duplicates=duplicates, trust_ids=trust_ids)
                audit.enrolled(admission.id for admission in admissions if admission.added)
                for results, admission in zip(batch, admissions, strict=True):
                    _show(report, results, admission, tally)
                    if admission.added and duplicates == "ignore":
                        tally["unsearched"] += 1
                    if name is None and _is_clash(admission):
                        tally["clashes"] += 1
            _summarise(tally, report.failures, len(gallery))
