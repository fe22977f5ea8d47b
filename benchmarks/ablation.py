"""What each view, detector and sign adds: the figures with it taken out, and nothing fitted again.

python -m benchmarks.ablation DATA
"""

import sys
from pathlib import Path

from benchmarks import trials
from henka.monitor.features import AUTOCORRELATION, FAMILIARITY, MEASURES, PERSISTENCE, SPIKINESS, View
from henka.monitor.signs import FOR_VECTORS, FORMULAS, Sign


def without(features):
    def strip(term):
        return term._replace(features=tuple(feature for feature in term.features if feature not in features))

    return {sign: formula._replace(terms=tuple(map(strip, formula.terms))) for sign, formula in FORMULAS.items()}


def variants():
    yield "nothing", FORMULAS
    for view in View:
        yield f"`{view.name.lower()}`", without(range(MEASURES * view, MEASURES * (view + 1)))
    yield "all four detectors", without(range(MEASURES * View.MIXTURE, MEASURES * len(View)))
    yield "`persistence`", without([PERSISTENCE])
    yield "`autocorrelation`", without([AUTOCORRELATION])
    yield "`spikiness`", without([SPIKINESS])
    yield "`familiarity`", without([FAMILIARITY])
    for sign in sorted(set(FORMULAS) - {*FOR_VECTORS, Sign.CHOSEN}):
        yield f"the sign `{sign.name.lower()}`", {other: it for other, it in FORMULAS.items() if other != sign}


if __name__ == "__main__":
    real, simulated = trials.labelled(Path(sys.argv[1])), trials.simulated(range(10))
    print("| taken out | NAB | its false alerts | mscloud | aiops_kpi | situations that fail |\n" + "|---" * 6 + "|")
    for name, formulas in variants():
        figures = trials.figures(real, lambda _, formulas=formulas: formulas)
        print(f"| {name} | {figures} | {len(trials.failing(simulated, formulas))} |", flush=True)
