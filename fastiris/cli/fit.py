"""fastiris fit"""

import click

from fastiris import fitting
from fastiris.cli import options
from fastiris.cli.output import Report, require_folder, say_facts
from fastiris.coarse.model import as_model
from fastiris.gallery import Gallery
from fastiris.inputs.listing import list_inputs


@click.command()
@options.inputs
@click.option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@click.option("--categories", default=5, show_default=True, help="The number of texton categories.")
@click.option("--learn-textons", is_flag=True, help="Learn the dictionary too; existing galleries cannot move to it.")
@click.option("--no-labels", is_flag=True, help="Ignore the ids.")
@click.option(
    "--gallery", "gallery_path", metavar="GALLERY", help="Start from this gallery's model, and move it to the new one."
)
@options.id_pattern
@options.seed
@options.allow
@options.as_json
def fit(
    inputs: tuple[str, ...],
    output: str,
    categories: int,
    learn_textons: bool,
    no_labels: bool,
    gallery_path: str | None,
    id_pattern: str | None,
    seed: int,
    allow: frozenset[str],
    as_json: bool,
) -> None:
    """Fit the coarse model to your camera. An id is one eye; images without one are taken for different eyes."""
    require_folder(output)
    entries = list_inputs(inputs, id_pattern, need_ids=False)
    gallery = Gallery(gallery_path) if gallery_path else None
    ids = []
    for number, entry in enumerate(entries):
        if entry.id and not no_labels:
            ids.append(f"{entry.id}/{entry.eye or entry.side}")
        else:
            ids.append(f"/{number}")  # an eye of its own
    base = as_model(None if gallery is None else gallery.model)
    with Report(as_json, {}, len(entries)) as report:
        model = fitting.fit(
            entries,
            ids,
            n_categories=categories,
            learn_textons=learn_textons,
            base=base,
            allow=allow,
            seed=seed,
            on_result=lambda entry, error: report.count(entry.path, error),
        )
        model.save(output)
        if gallery is not None:
            gallery.set_model(model)
        facts = {
            "model": output,
            "images": len(entries) - report.failures,
            "eyes": len(set(ids)),
            "categories": categories,
            "ma_projection_fitted": model.ma_version != base.ma_version,
        }
        say_facts(facts, as_json)
