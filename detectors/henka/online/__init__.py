"""Detectors that score a stream point by point, in fixed memory. A point is a value, or a row of `variables`."""

from henka.online.cusum import Cusum
from henka.online.density_ratio import DensityRatio
from henka.online.detector import Detector
from henka.online.gaussian import Gaussian
from henka.online.graphical_lasso import GraphicalLasso
from henka.online.hotelling import Hotelling
from henka.online.kl_ratio import KlRatio
from henka.online.mixture import Mixture
from henka.online.neighbours import Neighbours
from henka.online.sst import Sst
from henka.online.vectors.cusum import VectorCusum
from henka.online.vectors.density_ratio import VectorDensityRatio
from henka.online.vectors.mixture import VectorMixture
from henka.online.vectors.sst import VectorSst
from henka.online.vmf import VonMisesFisher

__all__ = [
    "DETECTORS",
    "Cusum",
    "DensityRatio",
    "Detector",
    "Gaussian",
    "GraphicalLasso",
    "Hotelling",
    "KlRatio",
    "Mixture",
    "Neighbours",
    "Sst",
    "VonMisesFisher",
]

Mixture.vector_form = VectorMixture
Cusum.vector_form = VectorCusum
Sst.vector_form = VectorSst
DensityRatio.vector_form = VectorDensityRatio

DETECTORS: dict[str, type[Detector]] = {
    kind.name: kind
    for kind in (
        Mixture,
        Cusum,
        Sst,
        DensityRatio,
        Hotelling,
        GraphicalLasso,
        Gaussian,
        VonMisesFisher,
        Neighbours,
        KlRatio,
    )
}
