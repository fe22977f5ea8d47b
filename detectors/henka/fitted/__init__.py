"""Detectors fitted to a table of normal rows. `henka.fitted.estimator` offers them to scikit-learn."""

from henka.fitted.file import LARGEST_FILE, ModelFileError
from henka.fitted.model import Model
from henka.fitted.registry import METHODS

__all__ = ["LARGEST_FILE", "METHODS", "Model", "ModelFileError"]
