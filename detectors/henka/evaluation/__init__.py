"""How well alerts agree with known incidents, and scores with labelled rows. `trial` ranks the fitted methods."""

from henka.evaluation.events import Accuracy, Windows, match_alerts, merge_windows, windows_of
from henka.evaluation.rows import Confusion, Curve

__all__ = ["Accuracy", "Confusion", "Curve", "Windows", "match_alerts", "merge_windows", "windows_of"]
