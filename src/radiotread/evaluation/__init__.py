"""How good a map or a method is, measured on labelled scans."""

from radiotread.evaluation.comparing import compare
from radiotread.evaluation.description import Description, describe
from radiotread.evaluation.scoring import Evaluation, Scores, Truth
from radiotread.evaluation.trials import evaluate

__all__ = ["Description", "Evaluation", "Scores", "Truth", "compare", "describe", "evaluate"]
