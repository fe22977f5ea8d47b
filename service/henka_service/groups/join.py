"""Align members' points on a group's steps.

A step ends at a multiple of `step`, that moment included, and its value is the mean of a member's points in it.
It closes when every member has reached its end, or one is `open_steps` ahead. So a row does not depend on how
points were batched, repeated or shared among servers, so long as no member is later than that.
"""

from typing import NamedTuple

import numpy as np

from henka.inputs import LARGEST_VALUE
from henka.kernel import Flags, Floats, Ints, Record, Records, kernel
from henka.monitor import rate
from henka.state import State, fields
from henka_service.config.groups import Group
from henka_service.groups.members import Offer
from henka_service.times import format_time

MEMBER = np.dtype(
    [
        *fields("i8", "source kind"),  # Of the stream that feeds the variable; `source` is 0 until there is one.
        ("newest", "i8"),  # Points up to here have been taken.
        ("since", "i8"),  # The last point of the stream that fed it before.
        ("disputed", "i8"),  # The last point that came from a second stream.
        ("late", "i8"),  # The last point that found its step closed.
        ("ended", "i8"),
    ]
)
_GAUGE = rate.TYPES.index("gauge")


class Rows(NamedTuple):
    """Closed steps, by stream and then time. A row with no value at all says that every member has ended."""

    streams: Ints
    times: Ints
    values: Floats
    retyped: Flags
    """The streams of which a member has changed its type, so that what they have learnt no longer holds."""


class Join:
    """The open steps of some streams of one group."""

    def __init__(self, group: Group, streams: int) -> None:
        self.group, width = group, len(group.members)
        layout = {
            "first_open": np.dtype("i8"),
            "members": np.dtype((MEMBER, (width,))),
            "rates": np.dtype((rate.STATE, (width,))),
            "steps": np.dtype(("f8", (group.open_steps, 2, width))),  # A ring of totals and counts.
        }
        self.state = State(layout, streams)

    def take(self, offer: Offer) -> Rows:
        """Points that have been taken before change nothing. A NaN is a member's stale marker."""
        group, state = self.group, self.state
        members = state["members"]
        known = np.where(members["source"] != 0, members["kind"], -1)
        arrays = state["first_open"], members, state["rates"], state["steps"]
        streams, times, means = _align(*arrays, offer.bounds, offer.times, offer.values, offer.feeds, group.step)
        columns = dict(zip(group.members, means.T, strict=True))
        for name, formula in group.derived.items():
            columns[name] = formula(columns)
        values = np.stack([columns[name] for name in group.columns], axis=1)
        values[~(np.abs(values) < LARGEST_VALUE)] = np.nan
        return Rows(streams, times, values, ((known >= 0) & (known != members["kind"])).any(axis=1))

    def problems(self, stream: int, within: int | None = None) -> list[str]:
        """Why variables are missing, in words. With `within`, only those that were in the last so many steps."""
        members, found = self.state["members"][stream], []
        front = int(members["newest"].max())
        recently = 0 if within is None else max(front - within * self.group.step, 0)
        for name, member in zip(self.group.members, members, strict=True):
            selector = self.group.variables[name].text
            if not member["source"]:
                found.append(f"{name} is missing: no stream with these labels matches {selector}")
            elif member["disputed"] > recently:
                found.append(
                    f"{name} is missing where two streams match {selector}, last at"
                    f" {format_time(int(member['disputed']))}; narrow the selector, or add a label to `by`"
                )
            elif member["late"] > recently:
                found.append(
                    f"{name} is missing where its points came after their step had closed, last at"
                    f" {format_time(int(member['late']))}; raise the group's `wait`"
                )
            elif member["newest"] < front - self.group.open_steps * self.group.step:
                found.append(f"{name} is missing: it has had no point since {format_time(int(member['newest']))}")
        return found


@kernel
def _align(
    first_open: Ints,
    members: Records,
    rates: Records,
    steps: Floats,
    bounds: Ints,
    times: Ints,
    values: Floats,
    feeds: Records,
    step: int,
) -> tuple[Ints, Ints, Floats]:
    """Each row's stream, time and means. A step is numbered by its end."""
    streams, span, width = len(first_open), steps.shape[1], members.shape[1]
    room = streams * (span + 2) + 1
    for i in range(1, len(times)):
        room += (times[i] - 1) // step != (times[i - 1] - 1) // step
    owners, ends, means, filled = np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, width)), 0
    for stream in range(streams):
        own, ring, first, has_marker = members[stream], steps[stream], filled, False
        for i in range(bounds[stream], bounds[stream + 1]):
            feed, time = feeds[i], times[i]
            variable, number = feed["variable"], (time + step - 1) // step
            member = own[variable]
            if np.isnan(values[i]):
                if feed["source"] == member["source"] and time > member["newest"]:
                    member["ended"], has_marker = 1, True
                continue
            filled = _close(first_open, stream, ring, number - span, ends, means, filled)
            is_new, value = not member["source"] or time > member["newest"], values[i]
            is_rival = member["source"] != 0 and feed["source"] != member["source"] and time > member["since"]
            if is_rival:
                member["disputed"] = max(member["disputed"], time)
            if is_new:
                value = _follow(
                    member, rates[stream, variable : variable + 1], feed, times[i : i + 1], values[i : i + 1]
                )
            if number < first_open[stream]:
                member["late"] = time if is_new else member["late"]
            elif is_rival or (is_new and not np.isnan(value)):
                ring[number % span, 0, variable] += np.nan if is_rival else value
                ring[number % span, 1, variable] += is_new
        filled = _close(first_open, stream, ring, _reached(own, step, span), ends, means, filled)
        ends[first:filled] *= step
        if has_marker and _all_ended(own):
            ends[filled], means[filled] = first_open[stream] * step, np.nan
            filled += 1
        owners[first:filled] = stream
    return owners[:filled], ends[:filled], means[:filled]


@kernel
def _follow(member: Record, state: Records, feed: Record, time: Ints, value: Floats) -> float:
    """Move the member on to this point, and return its level or its rate."""
    if member["source"] != feed["source"] or member["kind"] != feed["kind"]:
        state.view(np.uint8)[:] = 0
    if member["source"] != feed["source"]:
        member["since"] = member["newest"]
    member["source"], member["kind"], member["newest"], member["ended"] = feed["source"], feed["kind"], time[0], 0
    if feed["kind"] == _GAUGE:
        return float(value[0])
    return rate.convert(state[0], time[0], value[0], feed["kind"])[0]


@kernel
def _reached(members: Records, step: int, span: int) -> int:
    """The last step that needs no more points. Where two streams have matched of late, either may still come."""
    last = np.iinfo(np.int64).max
    for member in members:
        is_disputed = member["disputed"] and member["disputed"] >= member["newest"] - span * step
        last = min(last, -1 if is_disputed or not member["source"] else member["newest"] // step)
    return last


@kernel
def _close(first_open: Ints, stream: int, ring: Floats, last: int, ends: Ints, means: Floats, filled: int) -> int:
    """Close the steps up to `last`. One with no value gives no row."""
    for number in range(first_open[stream], min(last + 1, first_open[stream] + len(ring))):
        cell, known = ring[number % len(ring)], 0
        for variable in range(means.shape[1]):
            means[filled, variable] = cell[0, variable] / cell[1, variable]
            known += not np.isnan(means[filled, variable])
            cell[0, variable] = cell[1, variable] = 0.0
        ends[filled] = number
        filled += known > 0
    first_open[stream] = max(first_open[stream], last + 1)
    return filled


@kernel
def _all_ended(members: Records) -> bool:
    live = 0
    for member in members:
        live += member["source"] != 0 and not member["ended"]
    return live == 0
