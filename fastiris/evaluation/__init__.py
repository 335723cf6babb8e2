"""Measure accuracy and speed: metrics, the papers' experiments, the cost model and the report."""

from fastiris.evaluation.cost import CostModel
from fastiris.evaluation.fusion import Fusion
from fastiris.evaluation.metrics import ErrorCurve
from fastiris.evaluation.protocol import Evaluation, evaluate
from fastiris.evaluation.report import write_report

__all__ = ["CostModel", "ErrorCurve", "Evaluation", "Fusion", "evaluate", "write_report"]
