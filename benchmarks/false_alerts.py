"""False alerts on pure noise, as a share of the budget: on scalar streams, and then on vector streams.

python -m benchmarks.false_alerts [STREAMS]
"""

import sys

import numpy as np

from henka import Monitor
from henka.units import DAY, HOUR, SECOND, parse_duration, parse_rate
from tests.monitor.case import START
from tests.monitor.noise import LIGHT, NOISE
from tests.monitor.vectors import VECTOR_NOISE


def share_of_budget(name, cadence, false_alerts, streams):
    """From the third day on; for light noise at the default, from the second. A slow point counts as an hour."""
    step, (count, period) = parse_duration(cadence), parse_rate(false_alerts)
    hours_a_point, first_day = min(step, HOUR) / HOUR, 1 if name in LIGHT and false_alerts == "1/30d" else 2
    points, first = round(60 * 24 / hours_a_point), round(first_day * 24 / hours_a_point)
    times, alerts = START * SECOND + step * np.arange(points), 0
    for seed in range(streams):
        values = NOISE[name](np.random.default_rng([seed, step]), points)
        result = Monitor(false_alerts=false_alerts).update(times / SECOND, values)
        alerts += sum(alert.fired_at >= times[first] for _, alert in result.alerts)
    return alerts / (streams * (60 - first_day) * DAY * count / period)


def vector_share_of_budget(name, cadence, false_alerts, widths, points):
    """From the third day on, over a stream of each width."""
    step, (count, period) = parse_duration(cadence), parse_rate(false_alerts)
    times, alerts = START * SECOND + step * np.arange(points), 0
    for seed, width in enumerate(widths):
        table = VECTOR_NOISE[name](np.random.default_rng([seed, step]), times / DAY, width)
        monitor = Monitor(variables=list(map(str, range(width))), false_alerts=false_alerts)
        alerts += sum(it.fired_at >= times[0] + 2 * DAY for _, it in monitor.update(times / SECOND, table).alerts)
    return alerts / (len(widths) * (points * step - 2 * DAY) * count / period)


if __name__ == "__main__":
    streams = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    print(f"| budget | a point every | {' | '.join(NOISE)} |\n" + "|---" * (2 + len(NOISE)) + "|")
    for false_alerts in ("1/30d", "1/7d", "1/1d"):
        for cadence, copies in (("1m", 1), ("5m", 2), ("1h", 5), ("1d", 5)):
            shares = (share_of_budget(name, cadence, false_alerts, copies * streams) for name in NOISE)
            print(f"| {false_alerts} | {cadence} | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)
    print(f"\n| budget | a point every | {' | '.join(VECTOR_NOISE)} |\n" + "|---" * (2 + len(VECTOR_NOISE)) + "|")
    widths = (2, 2, 2, 3, 3, 3, 5, 5, 8, 20) * max(streams // 40, 1)
    for false_alerts in ("1/30d", "1/1d"):
        for cadence, points in (("1m", 43_200), ("5m", 17_280), ("1h", 4_320)):
            shares = (vector_share_of_budget(name, cadence, false_alerts, widths, points) for name in VECTOR_NOISE)
            print(f"| {false_alerts} | {cadence} | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)
