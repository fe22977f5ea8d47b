"""The options that `henka fit` and `henka evaluate` share."""

from typing import Annotated, Any, Literal

import typer

METHODS = (
    "gaussian, hotelling, naive-bayes, parzen, knn, lof, lmnn, mixture, svdd, vmf, gp, subspace, graphical-lasso,"
    " kliep, ulsif"
)
"""For the help, which cannot wait for the methods to be imported. A test keeps it true."""

Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="NAME=VALUE", help="A method's option, such as neighbours=5. Repeatable."),
]
Derived = Annotated[
    list[str] | None,
    typer.Option("--derive", metavar="NAME=FORMULA", help="Add a variable, such as 'cost=cpu/traffic'. Repeatable."),
]
Power = Annotated[
    Literal["auto", "box-cox", "yeo-johnson"] | None, typer.Option(help="Make skewed columns more like a Gaussian.")
]
Normal = Annotated[
    list[str] | None,
    typer.Option(metavar="VALUE", help="The label of normal rows, if not 0, no, ok or the like. Repeatable."),
]


def common_options(derived: list[str] | None, power: str | None) -> dict[str, Any]:
    from henka_service.tables.choices import pairs

    return {"derived": pairs(derived or (), "--derive", "cost=cpu/traffic"), "power": power}
