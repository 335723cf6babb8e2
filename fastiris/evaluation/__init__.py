"""Measure accuracy and speed: metrics, the papers' experiments, the cost model and the report."""

from fastiris.evaluation.cost import CostModel
from fastiris.evaluation.fusion import Fusion
from fastiris.evaluation.metrics import ErrorCurve
from fastiris.evaluation.reporting.page import write_plots, write_report
from fastiris.evaluation.run import Evaluation, evaluate

__all__ = ["CostModel", "ErrorCurve", "Evaluation", "Fusion", "evaluate", "write_plots", "write_report"]
