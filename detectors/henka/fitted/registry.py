"""Every method, by name. A new one takes a file and a line here."""

from henka.fitted import (
    gaussian,
    gp,
    graphical_lasso,
    hotelling,
    kliep,
    knn,
    lmnn,
    lof,
    mixture,
    naive_bayes,
    parzen,
    subspace,
    svdd,
    ulsif,
    vmf,
)
from henka.fitted.method import Method

_ALL: list[type[Method]] = [
    gaussian.Gaussian,
    hotelling.Hotelling,
    naive_bayes.NaiveBayes,
    parzen.Parzen,
    knn.Knn,
    lof.Lof,
    lmnn.Lmnn,
    mixture.Mixture,
    svdd.Svdd,
    vmf.Vmf,
    gp.Gp,
    subspace.Subspace,
    graphical_lasso.GraphicalLasso,
    kliep.Kliep,
    ulsif.Ulsif,
]

METHODS = {method.name: method for method in _ALL}
