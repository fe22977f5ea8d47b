"""Did anything change between two tables, and if so which variables and which links between them?"""

from henka.comparison.comparing import compare
from henka.comparison.result import Comparison, LinkChange, VariableChange

__all__ = ["Comparison", "LinkChange", "VariableChange", "compare"]
