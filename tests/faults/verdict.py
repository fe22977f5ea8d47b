"""After the faults: what the senders were told and what the store holds, beside `henka backtest` on the same points."""

import asyncio
import json
import subprocess
import sys

import polars as pl

from henka_service.alerting.records import alert_key
from henka_service.backup.stores import opened
from henka_service.files.names import spell
from henka_service.series import Series
from tests.components import wait_for
from tests.servers import clean_environment


def check(site):
    """Raise `AssertionError` unless nothing was lost, repeated or scored otherwise. Return some counts."""
    wrongs = [wrong for sender in site.senders for wrong in sender.wrongs]
    assert not wrongs, f"{len(wrongs)} wrong answers, such as: {wrongs[0]}"
    scores, alerts = _backtest(site)
    told = _check_answers(site, scores)
    for server in site.servers:
        _check_streams(server.client, scores)
        live = _listed(server.client, "alerts")
        assert _by_id(live) == _by_id(alerts), f"the {len(live)} alerts differ from the backtest's {len(alerts)}"
        assert "Traceback" not in server.log.read_text(), f"see {server.log}"
    assert alerts
    wait_for(lambda: {alert_key(alert["id"]) for alert in alerts} <= asyncio.run(_dispatched(site.store_url)), 60)
    return {
        "streams": len(scores),
        "points": sum(map(len, scores.values())),
        "scores seen": told,
        "alerts": len(alerts),
    }


def _backtest(site):
    points, scores = site.folder / "points.jsonl", site.folder / "scores.csv"
    entries = (entry for sender in site.senders for entry in sender.entries())
    points.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    command = [sys.executable, "-m", "henka_service.cli", "backtest", points, "--config", site.config]
    command += ["--format", "jsonl", "--scores", scores]
    result = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    table = pl.read_csv(scores, columns=["name", "score"], schema_overrides={"score": pl.Float64})
    by_stream = {name: rows["score"].to_list() for (name,), rows in table.group_by("name")}
    return by_stream, list(map(json.loads, result.stdout.splitlines()))


def _check_answers(site, scores):
    """A point whose first answer was lost is a duplicate afterwards, and its score is not told again."""
    for sender in site.senders:
        expected = {stream.name: scores[spell(Series(stream.name, stream.labels))] for stream in sender.streams}
        for (name, step), score in sender.scores.items():
            assert score == expected[name][step], (
                f"{sender.host} {name}, step {step}: {score}, not {expected[name][step]}"
            )
        assert len(sender.scores) > sender.sent * len(sender.streams) / 2
    return sum(len(sender.scores) for sender in site.senders)


def _check_streams(client, scores):
    streams = {spell(Series(each["name"], each["labels"])): each for each in _listed(client, "streams")}
    assert streams.keys() == scores.keys()
    for name, stream in streams.items():
        assert stream["points"] == len(scores[name]), f"{name} has {stream['points']} of {len(scores[name])} points"
        recent = client.get(f"/v1/streams/{stream['id']}").raise_for_status().json()["recent"][-64:]
        assert [point["score"] for point in recent] == scores[name][-64:], f"{name} ends with other scores"


async def _dispatched(url):
    """The alerts that the dispatcher has put in an incident or set aside."""
    async with opened(url, must_exist=True) as stores:
        return {key[: key.index(" ") + 1] for key, _ in await stores.dispatch.scan("fates")}


def _listed(client, what):
    found, cursor = [], {}
    while cursor is not None:
        page = client.get(f"/v1/{what}", params=cursor).raise_for_status().json()
        found, cursor = found + page[what], page["next"] and {"cursor": page["next"]}
    return found


def _by_id(alerts):
    """An open alert's record is as of its last revision, and a backtest's as of its last point."""
    return {alert["id"]: alert if alert["status"] == "resolved" else alert["onset"] for alert in alerts}
