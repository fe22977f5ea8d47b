"""Draw docs/alert-kinds.png: one real alert of each kind, with its sentence.

python -m benchmarks.pictures
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.dates import ConciseDateFormatter

from henka import Monitor
from tests.monitor.case import START
from tests.monitor.noise import autocorrelated
from tests.monitor.situations import SITUATIONS

# The situation, a name for its stream, and the hours to show before and after the onset.
PICTURES = [
    ("twelve_sigma_spike", "spike", "latency_ms", 1.5, 1),
    ("shift_on_a_season", "shift", "requests", 30, 20),
    ("slow_leak", "drift", "memory_mb", 72, 96),
    ("noise_triples", "variance", "queue_length", 4, 2),
    ("frequency_changes", "pattern", "vibration", 3, 2),
    ("stuck_sensor", "flatline", "temperature", 3, 1.5),
]


def draw(axes, situation, kind, name, hours_before, hours_after):
    case = SITUATIONS[situation](np.random.default_rng(0))
    result = Monitor().update(case.seconds, case.x + 20 * (kind == "spike"))
    alert = next(alert for _, alert in reversed(result.alerts) if alert.kind == kind)
    hours = (case.seconds - alert.onset / 1000) / 3600
    shown = (hours > -hours_before) & (hours < hours_after)
    times = case.seconds[shown].astype("datetime64[s]")
    axes.fill_between(times, result.lower[shown], result.upper[shown], color="#dbe7f6", label="expected band")
    axes.plot(times, result.value[shown], color="#1f4e8c", linewidth=0.7, label="value")
    axes.axvline(np.datetime64(alert.onset, "ms"), color="#666666", linestyle=":", label="onset")
    axes.plot(
        np.datetime64(alert.fired_at, "ms"),
        1,
        "v",
        color="#d1392b",
        clip_on=False,
        label="fired",
        transform=axes.get_xaxis_transform(),
    )
    axes.set_title(f"$\\bf{{{kind}}}$\n{alert.summary(name)}", loc="left", fontsize=9.5, pad=9)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator(), show_offset=False))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.margins(x=0)


def draw_correlation(over_time, against_each_other):
    rng, minutes = np.random.default_rng(0), np.arange(-1500, 120)
    flow = autocorrelated(rng, len(minutes), 0.8)
    pressure = np.where(minutes < 0, 0.9, -0.9) * flow + 0.44 * autocorrelated(rng, len(minutes), 0.8)
    monitor = Monitor(variables=["flow", "pressure"])
    *_, (_, alert) = monitor.update(START + 60 * (minutes + 2100), np.column_stack([flow, pressure])).alerts
    for name, values, colour in ("flow", flow, "#1f4e8c"), ("pressure", pressure, "#d98c1f"):
        over_time.plot(minutes[-240:], values[-240:], color=colour, linewidth=0.7, label=name)
    over_time.axvline((alert.onset / 1000 - START) / 60 - 2100, color="#666666", linestyle=":")
    sentence = alert.summary("pump").replace(": ", ":\n")
    over_time.set_title(f"$\\bf{{{alert.kind}}}$\n{sentence}", loc="left", fontsize=9.5, pad=9)
    over_time.set_xlabel("minutes", fontsize=8)
    for name, rows, colour in ("before", slice(-360, -120), "#999999"), ("after", slice(-120, None), "#d1392b"):
        against_each_other.scatter(flow[rows], pressure[rows], 6, colour, label=name)
    against_each_other.set_title("pressure against flow", loc="left", fontsize=9.5)
    for axes in over_time, against_each_other:
        axes.legend(fontsize=8, frameon=False, ncols=2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)


if __name__ == "__main__":
    figure, grid = plt.subplots(4, 2, figsize=(13.5, 11), layout="constrained")
    draw_correlation(*grid[-1])
    for axes, picture in zip(grid[:-1].flat, PICTURES, strict=True):
        draw(axes, *picture)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(Path(__file__).parent.parent / "docs/alert-kinds.png", dpi=100)
