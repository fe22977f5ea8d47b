"""Why points were refused, in words, and each stream's latest refusal."""

import msgspec
import structlog

from henka.inputs import LARGEST_VALUE
from henka.units import MINUTE
from henka_service import limits
from henka_service.engine.cache import Cache
from henka_service.engine.points import Verdict
from henka_service.series import Series
from henka_service.times import format_time, now

_REMEMBERED = 10_000
_log = structlog.get_logger()


class Refusal(msgspec.Struct, frozen=True):
    series: Series
    reason: str
    detail: str
    at: str


class Refusals:
    """`latest` is by stream id, and covers streams that never got a point in. It is this server's alone."""

    def __init__(self, cache: Cache) -> None:
        self.latest: dict[str, Refusal] = {}
        self._cache = cache

    def explain(self, slot: int, verdict: Verdict, variables: tuple[str, ...]) -> str:
        stream, series = self._cache.directory.ids[slot], self._cache.directory.series[slot]
        refusal = Refusal(series, verdict.name.lower(), self._detail(slot, verdict, variables), format_time(now()))
        before = self.latest.pop(stream, None)
        if verdict == Verdict.DAMAGED and (before is None or before.reason != refusal.reason):
            _log.error("a stream cannot be read", stream=stream, name=series.name, cause=self._cache.damaged.get(slot))
        self.latest[stream] = refusal
        if len(self.latest) > _REMEMBERED:
            del self.latest[next(iter(self.latest))]
        return refusal.detail

    def _detail(self, slot: int, verdict: Verdict, variables: tuple[str, ...]) -> str:
        path = f"/v1/streams/{self._cache.directory.ids[slot]}"
        cohort, row = self._cache.locate(slot) if self._cache.table["cohort"][slot] else (None, 0)
        match verdict:
            case Verdict.NOT_FINITE:
                return f"a value must be a finite number below {LARGEST_VALUE:g} in size"
            case Verdict.FUTURE:
                return (
                    f"the time is more than {limits.FUTURE // MINUTE} minutes ahead of the server's clock,"
                    f" {format_time(now())}; check the sender's clock, and that it counts seconds or milliseconds"
                )
            case Verdict.BAD_TIME:
                return "the time is before 1970, or a point of history has none"
            case Verdict.CONFLICT:
                return "the stream has another value at this time, and keeps it; if two sources share it, label them"
            case Verdict.LATE:
                newest = f", at {format_time(int(cohort.heads['newest'][row]))}" if cohort else ""
                return (
                    f"the time is before the stream's newest point{newest}; send points in order,"
                    f" load history with `henka backfill`, or start again with POST {path}/reset"
                )
            case Verdict.STREAM_LIMIT:
                return self._cache.room.excuse()
            case Verdict.VARIABLES:
                theirs = _spell(cohort.variables) if cohort else "other variables"
                unknown = [name for name in variables if cohort and cohort.variables and name not in cohort.variables]
                got = f"and has no {', '.join(unknown)}" if unknown else f"got {_spell(variables)}"
                return f"the stream takes {theirs}, {got}; to change that, DELETE {path}"
        return f"the stream cannot be read: {self._cache.damaged.get(slot)}; start it again with POST {path}/reset"


def _spell(variables: tuple[str, ...]) -> str:
    return f"the variables {', '.join(variables)}" if variables else "one number"
