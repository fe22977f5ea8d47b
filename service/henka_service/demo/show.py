"""The demo from start to end: history first, so that there is something to see at once, then live points."""

import itertools
import time
from collections.abc import Callable
from typing import NoReturn

from henka.units import DAY, HOUR
from henka_service import console
from henka_service.demo.client import Api
from henka_service.demo.faults import Fault, first_backup, schedule
from henka_service.demo.feed import Feed
from henka_service.demo.fleet import JOB, STEP, STREAMS
from henka_service.demo.narrator import Line, Narrator
from henka_service.times import now

HISTORY = 3 * DAY
_REQUEST = 6 * HOUR
_OURS = f'{{job="{JOB}"}}'


def show(url: str, token: str | None, check: Callable[[], None]) -> NoReturn:
    narrator = Narrator()
    with Api(url, token, check) as api:
        api.wait_until_ready()
        narrator.heading(f"Open {api.url}/ to see henka watch {STREAMS} streams of a simulated shop.")
        present = _present()
        if api.listed("streams", _OURS):
            narrator.plain("The server knows these streams already, so the feed carries on from now.")
            _news(api, narrator, present, [])
            feed = Feed(present + STEP, itertools.dropwhile(lambda it: it.start <= present, schedule(present)))
        else:
            feed = _history(api, narrator, present)
        narrator.heading(f"Live, a point every {STEP // 1000} s. Ctrl-C stops it. Meanwhile, try:")
        narrator.plain(f"  {api.url}/ in a browser, for each incident's picture")
        narrator.plain(f"  curl {api.url}/v1/alerts\n  curl -s {api.url}/metrics | grep ^henka_score\n")
        while True:
            time.sleep(max(feed.next_time - now(), 0) / 1000)
            present = _present()
            narrator.tell(present, _news(api, narrator, present, _catch_up(api, feed, present)))


def _history(api: Api, narrator: Narrator, present: int) -> Feed:
    feed = Feed(present - HISTORY, schedule(present))
    narrator.plain(f"Sending {HISTORY // DAY} days of history, with daily seasons, a nightly backup and recent faults.")
    with console.progress("Sending") as progress:
        faults = _catch_up(api, feed, present, lambda reached: progress(1 - (present - reached) / HISTORY))
    narrator.heading("What was injected, and what henka made of it from the numbers alone (times in UTC):")
    narrator.tell(present, _news(api, narrator, present, [first_backup(present - HISTORY), *faults]))
    return feed


def _catch_up(api: Api, feed: Feed, present: int, progress: Callable[[int], object] = lambda _: None) -> list[Fault]:
    faults = []
    while feed.next_time <= present:
        points, begun = feed.until(min(present, feed.next_time + _REQUEST))
        api.send(points)
        faults += begun
        progress(feed.next_time)
    return faults


def _news(api: Api, narrator: Narrator, present: int, faults: list[Fault]) -> list[Line]:
    return narrator.news(present, faults, api.listed("alerts", _OURS), api.listed("incidents", _OURS))


def _present() -> int:
    return now() // STEP * STEP
