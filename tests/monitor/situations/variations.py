"""The classic situations at other cadences and sizes, on seasons, and twice over."""

import numpy as np

from tests.monitor.case import DAY, HOUR, MIN, Case, Expect, clock, during, situation
from tests.monitor.noise import autocorrelated


@situation
def shift_on_a_season(rng):
    t = clock(18, 5 * MIN)
    at = rng.uniform(9, 10)
    return Case(
        t,
        rng.normal(200 + 60 * np.sin(2 * np.pi * t) + 50 * (t >= at), 5),
        4,
        [Expect(at, 20 * MIN, "shift")],
        [(at + 0.15, 18)],
    )


@situation
def traffic_halves_for_good(rng):
    t = clock(18, 5 * MIN)
    at = 9.2
    return Case(
        t,
        rng.poisson((300 + 200 * np.sin(2 * np.pi * t)) * np.where(t < at, 1, 0.5)),
        4,
        [Expect(at, 20 * MIN, lasts=2)],
    )


@situation
def same_outage_twice(rng):
    t = clock(8, MIN)
    x = rng.normal(100, 5, t.size) * ~during(t, 3.3, 15 * MIN) * ~during(t, 6.6, 15 * MIN)
    return Case(t, x, 1, [Expect(3.3, 2 * MIN), Expect(6.6, 2 * MIN)])


@situation
def smaller_spike_after_two(rng):
    t = clock(6, MIN)
    x = rng.normal(100 + 500 * during(t, 2.2, MIN) + 300 * during(t, 3.7, MIN) + 15 * during(t, 5.1, 2 * MIN))
    return Case(t, x, 1, [Expect(2.2, MIN, "spike"), Expect(3.7, MIN, "spike"), Expect(5.1, 2 * MIN, "spike")])


@situation
def spikes_after_an_outage(rng):
    t, spikes = clock(7, MIN), (3.7, 4.9, 6.3)
    x = rng.normal(100 - 60 * during(t, 2.2, 20 * MIN) + 25 * sum(during(t, at, MIN) for at in spikes))
    return Case(t, x, 1, [Expect(2.2, MIN), *(Expect(at, MIN, "spike") for at in spikes)])


@situation
def spikes_in_wandering_noise(rng):
    t, spikes = clock(6, MIN), (2.4, 3.7, 5.1)
    x = autocorrelated(rng, t.size, 0.9) + 30 * sum(during(t, at, 2 * MIN) for at in spikes)
    return Case(t, x, 1, [Expect(at, 2 * MIN, "spike") for at in spikes])


@situation
def small_shift(rng):
    t = clock(6, MIN)
    return Case(t, rng.normal(10 - 2.0 * (t >= 5)), 1, [Expect(5, 45 * MIN, "shift", 10 * MIN)])


@situation
def small_shift_at_a_slow_cadence(rng):
    t = clock(12, 5 * MIN)
    return Case(t, rng.normal(10 + 3.0 * (t >= 11)), 2, [Expect(11, 100 * MIN, "shift", 30 * MIN)])


@situation
def twelve_sigma_spike(rng):
    t = clock(3, MIN / 2)
    return Case(t, rng.normal(10 - 12.0 * during(t, 2.3, MIN / 2)), 1, [Expect(2.3, MIN, "spike")])


@situation
def noise_falls(rng):
    t = clock(4, MIN)
    return Case(t, rng.normal(50, np.where(t < 3.5, 4, 0.4)), 1, [Expect(3.5, HOUR, "variance")])


@situation
def noise_quadruples_on_a_season(rng):
    t = clock(9, 5 * MIN)
    return Case(
        t, rng.normal(50 + 20 * np.sin(2 * np.pi * t), 1 + 3 * (t >= 8.2)), 4, [Expect(8.2, 150 * MIN, "variance")]
    )


@situation
def period_doubles(rng):
    t = clock(3, MIN)
    x = np.sin(np.cumsum(2 * np.pi / np.where(t < 2.5, 11.7, 23.9))) + rng.normal(0, 0.2, t.size)
    return Case(t, x, 1, [Expect(2.5, HOUR, "pattern")])


@situation
def stuck_on_a_season(rng):
    t = clock(8, 5 * MIN)
    x = rng.normal(20 + 3 * np.sin(2 * np.pi * t), 0.5).round(1)
    x[t >= 7.25] = x[t < 7.25][-1]
    return Case(t, x, 4, [Expect(7.25, 150 * MIN, "flatline", lasts=1)])


@situation
def errors_from_nothing(rng):
    t = clock(4, MIN)
    return Case(t, rng.poisson(12 * during(t, 3.5, 10 * MIN)), 1, [Expect(3.5, 3 * MIN)])


@situation
def latency_triples(rng):
    t = clock(5, MIN)
    return Case(
        t, rng.lognormal(0, 0.5, t.size) * (1 + 2 * during(t, 4.5, HOUR)), 2, [Expect(4.5, 15 * MIN, lasts=HOUR)]
    )


@situation
def shift_in_wandering_noise(rng):
    t = clock(5, MIN)
    return Case(t, autocorrelated(rng, t.size, 0.95) + 8 * (t >= 4.5), 2, [Expect(4.5, 5 * MIN)])


@situation
def steady_growth(rng):
    t = clock(10, MIN)
    return Case(t, np.cumsum(rng.poisson(50, t.size)).astype(float), 1)


@situation
def trend_and_season(rng):
    t = clock(28, 5 * MIN)
    return Case(t, rng.normal(100 + 4 * t + 20 * np.sin(2 * np.pi * t), 2), 4)


@situation
def weekly_job(rng):
    t = clock(36, 5 * MIN)
    s = np.arange(5) * 7 + 5 + 3 * HOUR + rng.uniform(-5, 5, 5) * MIN
    return Case(t, rng.normal(20 + 60 * sum(during(t, a, 40 * MIN) for a in s), 2), 14)


@situation
def hourly_job(rng):
    t = clock(8, MIN)
    return Case(
        t,
        rng.normal(20 + 40 * during(t % HOUR, 7 * MIN, 2 * MIN) + 40 * during(t, 7.52, 20 * MIN), 2),
        2,
        [Expect(7.52, 10 * MIN)],
    )


@situation
def office_week(rng):
    t = clock(30, 5 * MIN)
    o = during(t % 1, 8.5 * HOUR, 9 * HOUR) & (t % 7 < 5) & (t < 28) | during(t, 29 + 8.5 * HOUR, 9 * HOUR)
    return Case(t, rng.poisson(5 + 150 * o), 14, [Expect(28 + 8.5 * HOUR, HOUR, lasts=9 * HOUR)])


@situation
def slow_leak(rng):
    t = clock(12, 5 * MIN)
    return Case(t, rng.normal(500 + 8 * np.maximum(t - 7, 0), 10), 2, [Expect(7, 3, "drift")])


@situation
def daily_points(rng):
    t = clock(200, 1.0)
    return Case(t, rng.normal(np.where(t % 7 >= 5, 300, 1000) - 500 * during(t, 177, 1), 25), 60, [Expect(177, 0.5)])


@situation
def hourly_dip(rng):
    t = clock(30, HOUR)
    return Case(
        t, rng.normal(200 + 100 * np.sin(2 * np.pi * t) - 80 * during(t, 27.25, 2 * HOUR), 6), 5, [Expect(27.25, HOUR)]
    )


@situation
def saturates(rng):
    t = clock(4, MIN)
    return Case(
        t, np.where(during(t, 3.5, HOUR), 100, 100 * rng.beta(5, 4, t.size)), 1, [Expect(3.5, 15 * MIN, lasts=HOUR)]
    )


@situation
def random_walk(rng):
    t = clock(15, MIN)
    return Case(t, np.cumsum(rng.normal(size=t.size)), 2)


@situation
def leak_within_the_hour(rng):
    t = clock(3.2, MIN / 6)
    return Case(t, rng.normal(500 + 24 * np.clip(t - 3, 0, HOUR) / HOUR), 1, [Expect(3, 20 * MIN, "drift", lasts=HOUR)])


@situation
def outage_and_recovery(rng):
    t = clock(4, MIN)
    return Case(t, rng.normal(100 - 60 * during(t, 3.1, 5 * HOUR), 3), 1, [Expect(3.1, 2 * MIN, "shift")], [(3.11, 4)])


@situation
def counter_without_a_suffix_doubles(rng):
    t = clock(5, MIN)
    return Case(t, np.cumsum(rng.poisson(100 * (1 + (t >= 4.5)))), 1, [Expect(4.5, 30 * MIN, lasts=DAY)])


@situation
def a_large_still_value_twitches(rng):
    t = clock(3, MIN)
    return Case(t, 2.0**30 + 4096 * np.cumsum(rng.random(t.size) < 0.0005), 1, forbid=[(0, 3)])


@situation
def burst_in_the_rate_of_a_rare_event(rng):
    t = clock(8, MIN)
    events = rng.poisson(np.where(during(t, 7, 5 * MIN), 12, 0.008))
    return Case(t, events / 60, 2, [Expect(7, 5 * MIN)])


@situation
def hours_of_noise_that_end(rng):
    t = clock(5, MIN)
    x = rng.normal(100, np.where(during(t, 4, 7 * HOUR), 4, 1))
    return Case(t, x, 2, [Expect(4, HOUR, lasts=6 * HOUR)], [(4 + 7 * HOUR, 5)])
