"""Changes to streams in memory, gathered into one commit."""

from itertools import pairwise

import msgspec
import numpy as np

from henka.kernel import Bytes, Flags, Floats, Ints
from henka.monitor.alert import Alert
from henka.monitor.scores import Scores
from henka.state import Runs
from henka_service.alerts import AlertObject, alert_id, describe
from henka_service.engine import kernels
from henka_service.engine.cache import Cache
from henka_service.engine.cohort import Cohort
from henka_service.engine.points import Points, Verdict, covers
from henka_service.engine.scored import Scored
from henka_service.engine.window import Window
from henka_service.store.outbox import Transition
from henka_service.store.protocol import VERSION_SIZE, AlertWrite, Commit


class Transaction:
    """With `quiet`, the points are history: their alerts notify nobody, and their streams are not known to be live."""

    def __init__(self, cache: Cache, now: int, *, quiet: bool = False) -> None:
        self._cache, self._table, self._directory = cache, cache.table, cache.directory
        self._now, self._quiet = now, quiet
        self._commit = Commit()
        self._slots: list[Ints] = []
        self._versions: list[kernels.Versions] = []
        self._alerts: dict[int, list[AlertWrite]] = {}
        self._abandoned: dict[int, tuple[str, int, bool]] = {}
        self._scored: list[tuple[Ints, Scored]] = []

    def score(self, points: Points, verdicts: Bytes, *, keep_scores: bool) -> None:
        """Take points in order, of prepared streams, and fill in their verdicts."""
        for cohort, own in self._cache.by_cohort(points.slots):
            part = points if own.all() else points.take(own)
            slots, bounds = part.runs()
            rows = self._table["row"][slots]
            if not covers(cohort.variables, part.variables):
                verdicts[part.origin] = Verdict.VARIABLES
                self._write(cohort, slots, np.zeros(len(slots), bool), [b""] * len(slots))
                continue
            held, values = cohort.records["points"], part.widened(cohort.variables).values
            found, kept, new, ended = kernels.admit(cohort.words, held, rows, bounds, part.times, values, self._now)
            verdicts[part.origin] = found
            scores = self._advance(cohort, slots, Runs(rows, kept), new, ended)
            if keep_scores and cohort.fleet:
                ids, series = self._directory.identities(slots)
                times, origin = new[:, 0].astype(np.int64), part.origin[found == Verdict.ACCEPTED]
                scored = Scored(
                    ids, series, kept, times, scores, cohort.variables, self._quiet, origin, cohort.detectors
                )
                self._scored.append((slots, scored))

    def _advance(self, cohort: Cohort, slots: Ints, runs: Runs, points: Floats, ended: Flags) -> Scores:
        heads, rows, committed = cohort.heads, runs.rows, self._table["committed"][slots]
        grew, rewritten = runs.bounds[1:] > runs.bounds[:-1], heads["version"][rows] != committed
        if rewritten.any():
            for slot in slots[rewritten & (committed != 0)].tolist():
                self.reconcile(slot)
            rewritten &= grew | (committed != 0)  # Only a point makes a stream.
        fired_at = heads["fired_at"][rows]
        scores, windows, due = cohort.advance(runs, points, windows=True)
        for (point, alert), window in zip(scores.changes, windows, strict=True):
            run = runs.bounds.searchsorted(point, side="right") - 1
            self.announce(int(slots[run]), alert, window, opens=alert.fired_at != fired_at[run])
            fired_at[run] = alert.fired_at

        changed = grew | rewritten | (ended & (committed != 0))
        heads["stale"][rows] = ended | (heads["stale"][rows] & ~grew)
        if not self._quiet:
            heads["arrived"][rows[grew]] = self._now
        self._write(cohort, slots, changed, _cut(points, runs.bounds))
        if (due := due | rewritten).any():
            self._snapshot(cohort, slots, due, rewritten)
        return scores

    def rewrite(self, cohort: Cohort, slots: Ints) -> None:
        """Commit streams that were changed in memory otherwise than by points."""
        cohort.renew(self._table["row"][slots])
        for slot in slots.tolist():
            self.reconcile(slot)
        every = np.ones(len(slots), bool)
        self._write(cohort, slots, every, [b""] * len(slots))
        self._snapshot(cohort, slots, every, every)

    def delete(self, cohort: Cohort, slot: int) -> None:
        self.reconcile(slot)
        self._commit.deleted.append(len(self._commit.ids))
        self._write(cohort, np.array([slot]), np.zeros(1, bool), [b""])

    def reconcile(self, slot: int) -> None:
        """Make the recorded alert agree with a state that has been replaced."""
        cohort, row = self._cache.locate(slot)
        head, alert = cohort.heads[row], cohort.fleet.open_alert(row) if cohort.fleet else None
        recorded = int(head["fired_at"])
        if recorded == (alert.fired_at if alert else 0):
            return
        if recorded:
            resolved_at = int(head["newest"])
            self._abandoned[slot] = alert_id(self._directory.ids[slot], recorded), resolved_at, bool(head["quiet"])
        # An alert that takes over from one that people were told of must not end their incident unheard.
        head["quiet"] = head["quiet"] if recorded else self._quiet
        head["fired_at"] = alert.fired_at if alert else 0
        if alert:
            self._record(slot, self._describe(slot, alert), cohort.window(row).encode(), True, bool(head["quiet"]))

    def announce(self, slot: int, alert: Alert, window: Window, *, opens: bool) -> AlertObject:
        cohort, row = self._cache.locate(slot)
        if opens:
            cohort.heads["quiet"][row] = self._quiet
        described = self._describe(slot, alert)
        self._record(slot, described, window.encode(), opens, bool(cohort.heads["quiet"][row]))
        return described

    def _describe(self, slot: int, alert: Alert) -> AlertObject:
        settings = self._cache.locate(slot)[0].settings
        return describe(alert, self._directory.series[slot], settings.timezone if settings else "UTC")

    def _record(self, slot: int, alert: AlertObject, window: bytes | None, opens: bool, quiet: bool) -> None:
        transition = None if quiet else msgspec.json.encode(Transition(alert, self._now))
        self._alerts.setdefault(int(slot), []).append(AlertWrite(alert, window, opens, transition))

    def _write(self, cohort: Cohort, slots: Ints, changed: Flags, tails: list[bytes]) -> None:
        """Streams that have not changed are still compared, so that no verdict rests on an old copy."""
        commit, rows, committed = self._commit, self._table["row"][slots], self._table["committed"][slots]
        cohort.heads["written"][rows] = self._now
        heads = cohort.heads.view(f"V{cohort.heads.itemsize}")[rows].tolist()
        if not changed.all():
            heads = [head * keep for head, keep in zip(heads, changed.tolist(), strict=True)]
        commit.ids += map(self._directory.ids.__getitem__, slots.tolist())
        commit.expected += committed.view(f"V{VERSION_SIZE}").tolist()
        commit.heads += heads
        commit.tails += tails
        self._slots.append(slots)
        self._versions.append(np.where(changed, cohort.heads["version"][rows], committed))

    def _snapshot(self, cohort: Cohort, slots: Ints, due: Flags, rewritten: Flags) -> None:
        """Of the streams written last."""
        commit, first = self._commit, len(self._commit.ids) - len(slots)
        for at, snapshot in zip(
            due.nonzero()[0].tolist(), cohort.snapshots(self._table["row"][slots[due]]), strict=True
        ):
            commit.snapshots[first + at], commit.tails[first + at] = snapshot, b""
        for at in rewritten.nonzero()[0].tolist():
            commit.abouts[first + at] = msgspec.json.encode(cohort.about(self._directory.series[slots[at]]))

    async def commit(self) -> tuple[Ints, list[Scored]]:
        """The slots that another server changed first, which are evicted, and the scores of the others."""
        if not self._slots:
            return np.zeros(0, np.int64), []
        slots = np.concatenate(self._slots)
        await self._resolve_abandoned()
        if self._alerts:
            positions = {slot: at for at, slot in enumerate(slots.tolist())}
            self._commit.alerts = {positions[slot]: writes for slot, writes in self._alerts.items()}
        lost = slots[np.array(await self._cache.store.commit(self._commit), np.int64)]
        self._table["committed"][slots] = versions = np.concatenate(self._versions)
        if self._commit.abouts:
            self._table["redescribed"][np.setdiff1d(slots[list(self._commit.abouts)], lost)] = False
        if len(lost) or not versions.all():
            self._cache.evict(np.union1d(lost, slots[versions == 0]))
            return lost, [scored.keeping(~np.isin(streams, lost)) for streams, scored in self._scored]
        return lost, [scored for _, scored in self._scored]

    async def _resolve_abandoned(self) -> None:
        for slot, (abandoned, resolved_at, quiet) in self._abandoned.items():
            if found := await self._cache.store.read_alert(abandoned):
                self._record(slot, found[0].ended(resolved_at), None, False, quiet)


def _cut(points: Floats, bounds: Ints) -> list[bytes]:
    """Each run's bytes."""
    content = points.tobytes()
    return [content[start:stop] for start, stop in pairwise((bounds * points.shape[1] * points.itemsize).tolist())]
