"""An evaluation as one self-contained HTML page. Needs the extra ``report``."""

import base64
import io
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.coarse.fractal import double_threshold, yu_strip
from fastiris.errors import import_extra
from fastiris.evaluation.classification import dimensions_of, histograms_of
from fastiris.evaluation.plots import plots
from fastiris.evaluation.protocol import Evaluation
from fastiris.evaluation.study import Study
from fastiris.evaluation.tables import tables
from fastiris.eye.strip import Strip, StripLike, enhance
from fastiris.fitting import strip_of
from fastiris.inputs.images import PathLike
from fastiris.kernels import chi_square

SAMPLES = 3


def _stacked_png(strips: list[Array]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(np.vstack([np.pad(strip, ((0, 4), (0, 0)), constant_values=255) for strip in strips])).save(
        buffer, "PNG"
    )
    return buffer.getvalue()


def sample_strips(study: Study) -> dict[str, list[tuple[str, bytes]]]:
    """Qiu's figure 6 and Yu's figure 2: enhanced strips of each category, from the first half's eyes."""
    half = study.halves[0]
    images = half.test[np.unique(study.labels.eyes[half.test], return_index=True)[1]]
    to_centres = chi_square(histograms_of(study, half, images), half.model.centres)
    typical = np.argsort(to_centres.min(1))
    kinds: dict[str, tuple[Array, Callable[[Strip], StripLike]]] = {
        "textons": (to_centres.argmin(1) + 1, lambda strip: strip),
        "fractal": (double_threshold(dimensions_of(study, images), *half.model.thresholds), yu_strip),
    }
    found: dict[str, list[tuple[str, bytes]]] = {}
    for section, (categories, cut) in kinds.items():
        for category in np.unique(categories).tolist():
            chosen = images[typical][categories[typical] == category][:SAMPLES]
            strips = [enhance(cut(strip_of(study.entries[i]))) for i in chosen]
            found.setdefault(section, []).append((f"Category {category}", _stacked_png(strips)))
    return found


def write_report(evaluation: Evaluation, path: PathLike, *, pictures: bool = False) -> None:
    """Write the page. It holds strips of real irises only with `pictures`, and then only its owner can read it."""
    environment = import_extra("jinja2", "report").Environment(autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    figures, strips = evaluation.figures, sample_strips(evaluation.study) if pictures else {}
    page = template.render(figures=figures, tables=tables(figures), plots=plots(figures), strips=strips)
    with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
        if pictures:
            os.fchmod(file.fileno(), 0o600)
        file.write(page)
