"""An evaluation as one self-contained HTML page. Needs the extra ``report``."""

import base64
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from fastiris.checks import Array
from fastiris.coarse.fractal import double_threshold, yu_strip
from fastiris.errors import InputError, import_extra
from fastiris.evaluation.papers.classification import dimensions_of, histograms_of
from fastiris.evaluation.papers.study import Study
from fastiris.evaluation.reporting.plots import plots
from fastiris.evaluation.reporting.tables import summary, tables
from fastiris.evaluation.run import Evaluation
from fastiris.eye.strip import Strip, StripLike, enhance
from fastiris.fitting import strip_of
from fastiris.inputs.files import PathLike
from fastiris.kernels import chi_square
from fastiris.platforms import replacing_privately

STRIPS_PER_CATEGORY = 3


def _stacked_png(strips: list[Array]) -> bytes:
    buffer = io.BytesIO()
    spaced = [np.pad(strip, ((0, 4), (0, 0)), constant_values=255) for strip in strips]
    Image.fromarray(np.vstack(spaced)).save(buffer, "PNG")
    return buffer.getvalue()


def sample_strips(study: Study) -> dict[str, list[tuple[str, bytes]]]:
    """Qiu's figure 6 and Yu's figure 2: enhanced strips of each category, from the first half's eyes."""
    half = study.halves[0]
    _, first_of_eye = np.unique(study.labels.eyes[half.test], return_index=True)
    images = half.test[first_of_eye]
    to_centres = chi_square(histograms_of(study, half, images), half.model.centres)
    texton_categories = to_centres.argmin(axis=1) + 1
    fractal_categories = double_threshold(dimensions_of(study, images), *half.model.thresholds)
    typical_first = np.argsort(to_centres.min(axis=1))

    def pictures(categories: Array, part_shown: Callable[[Strip], StripLike]) -> list[tuple[str, bytes]]:
        found = []
        for category in np.unique(categories).tolist():
            members = images[typical_first][categories[typical_first] == category]
            strips = [strip_of(study.entries[i]) for i in members[:STRIPS_PER_CATEGORY]]
            enhanced = [enhance(part_shown(strip)) for strip in strips]
            found.append((f"Category {category}", _stacked_png(enhanced)))
        return found

    return {
        "textons": pictures(texton_categories, lambda strip: strip),
        "fractal": pictures(fractal_categories, yu_strip),
    }


def write_report(evaluation: Evaluation, path: PathLike, *, pictures: bool = False) -> None:
    """Write one page with the tables and the plots. It names samples and their scores, so only its owner can read it.

    Parameters
    ----------
    evaluation : Evaluation
    path : path
        The HTML file to write.
    pictures : bool
        Also show strips of each of the papers' categories. They are biometric data.

    Examples
    --------
    >>> from fastiris.evaluation import evaluate
    >>> _ = Path("scores.csv").write_text("mated,distance\\n1,0.2\\n0,0.45\\n0,0.48")
    >>> write_report(evaluate(scores="scores.csv"), "report.html")
    """
    if pictures and not evaluation.study:
        raise InputError("the pictures belong to the papers' experiments, which were not run")
    environment = import_extra("jinja2", "report").Environment(autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    figures = evaluation.figures
    strips = sample_strips(evaluation.study) if pictures and evaluation.study else {}
    page = template.render(
        figures=figures, summary=summary(figures), tables=tables(figures), plots=plots(figures), strips=strips
    )
    with replacing_privately(path) as file:
        file.write(page.encode("utf-8", "backslashreplace"))


def write_plots(evaluation: Evaluation, folder: PathLike) -> list[Path]:
    """Write each plot of the report as an SVG file, and return their paths.

    Parameters
    ----------
    evaluation : Evaluation
    folder : path
        It is made if need be.

    Examples
    --------
    >>> from fastiris.evaluation import evaluate
    >>> _ = Path("scores.csv").write_text("mated,distance\\n1,0.2\\n0,0.45\\n0,0.48")
    >>> [path.name for path in write_plots(evaluate(scores="scores.csv"), "plots")]
    ['det.svg', 'scores-1.svg']
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = []
    for section in plots(evaluation.figures).values():
        for plot in section:
            path = Path(folder, f"{plot.name}.svg")
            path.write_bytes(plot.svg)
            paths.append(path)
    return paths
