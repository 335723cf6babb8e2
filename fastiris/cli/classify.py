"""fastiris classify"""

from typing import Any

import click

from fastiris.cli import options
from fastiris.cli.output import Report
from fastiris.cli.sources import Reader, error_of, eye_columns, path_columns, row_of
from fastiris.coarse.fractal import FractalClassifier
from fastiris.coarse.model import Model, as_model
from fastiris.codes.template import Template


def _categories(template: Template, model: Model) -> dict[str, Any]:
    """A template file may come from another model, or from another system, which leaves nothing to classify."""
    if template.histograms is None or template.dimensions is None:
        return {"category": None}
    category = None
    if template.textons == model.textons_id:
        category = int(model.categories(template.histograms[None])[0])
    fractal_classifier = FractalClassifier(tuple(model.thresholds))
    upper, lower = template.dimensions
    return {
        "category": category,
        "fractal_category": int(fractal_classifier.categorize((upper, lower))[0]),
        "upper": upper,
        "lower": lower,
    }


@click.command()
@options.inputs
@options.model
@options.scheduler
@options.allow
@options.as_json
def classify(
    inputs: tuple[str, ...], model: str | None, scheduler: str | None, allow: frozenset[str], as_json: bool
) -> None:
    """Give each eye its texton category (Qiu) and its fractal category (Yu)."""
    chosen = as_model(model)
    reader = Reader(chosen, scheduler=scheduler, allow=allow)
    entries = reader.entries(inputs)
    widths = {"side": 5, "category": 0, "fractal_category": 0, "upper": 6, "lower": 6, "quality": 0}
    with Report(as_json, path_columns(entries) | widths, len(entries)) as report:
        for entry, result in reader.read(entries):
            report.count(entry.path, error_of(result))
            if not isinstance(result, list):
                report.show(row_of(entry, result, category=None))
                continue
            for template in result:
                report.show(row_of(entry, **_categories(template, chosen), **eye_columns(template)))
