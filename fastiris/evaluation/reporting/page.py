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

SAMPLES = 3


def _stacked_png(strips: list[Array]) -> bytes:
    buffer = io.BytesIO()
    spaced = [np.pad(strip, ((0, 4), (0, 0)), constant_values=255) for strip in strips]
    Image.fromarray(np.vstack(spaced)).save(buffer, "PNG")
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
    """Write one page with the tables and the plots. It names samples and their scores, so only its owner can read it.

    Parameters
    ----------
    evaluation : Evaluation
    path : path
        Of the HTML file.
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
    figures, strips = evaluation.figures, sample_strips(evaluation.study) if pictures and evaluation.study else {}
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
    files = {
        Path(folder, f"{each.name}.svg"): each.svg for found in plots(evaluation.figures).values() for each in found
    }
    for path, svg in files.items():
        path.write_bytes(svg)
    return list(files)
