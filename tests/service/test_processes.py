"""Real servers, killed, signalled and cut off from their store."""

import json
import signal as signals
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest

from tests.components import free_port, listens, redis_server, wait_for
from tests.redises import Redis
from tests.servers import clean_environment, henka_server, serve_command
from tests.service.helpers import columns, signal, unbroken

SIGNALS = {f"s{seed}": signal(3000, 1500 + 100 * seed, seed) for seed in range(8)}


def requests(seed):
    """Every stream's points in order, cut at random."""
    random, sent = np.random.default_rng(seed), dict.fromkeys(SIGNALS, 0)
    while min(sent.values()) < 3000:
        entries = []
        for name, at in sent.items():
            sent[name] = at + random.choice([0, 1, 3, 10, 70])
            entries.append(columns(name, *SIGNALS[name], slice(at, sent[name])))
        yield entries


def send(server, entries, scores):
    """Note each score under its stream and time."""
    answer = server.client.post("/v1/points?scores=true", json=entries).raise_for_status().json()
    places = [(entry["name"], time) for entry in entries for time in entry["times"]]
    assert answer["accepted"] + answer["duplicate"] == len(places)
    for each in answer["scores"]:
        assert places[each["index"]] not in scores, "a point was scored twice"
        scores[places[each["index"]]] = each["score"]


def check_against_the_unbroken_run(scores, node):
    expected = {}
    for name, (times, values) in SIGNALS.items():
        own, state = unbroken(times, values)
        expected |= {(name, time): score for time, score in zip(times.tolist(), own, strict=True)}
        assert node.state(name) == state
    assert len(scores) > 0.9 * len(expected)  # The answer to a request that was cut off is never seen.
    assert scores == {place: expected[place] for place in scores}
    assert {alert.name for alert in node.alerts()} == SIGNALS.keys()


def test_kill_9_changes_no_bit(tmp_path, store_url, start):
    waiting, scores, random = list(requests(0)), {}, np.random.default_rng(0)
    for life in range(4):
        with henka_server(tmp_path, store=store_url) as server:
            try:
                for turn in range(len(waiting)):
                    if life < 3 and turn == 20:
                        threading.Timer(random.uniform(0, 0.02), server.process.kill).start()
                    send(server, waiting[0], scores)
                    waiting.pop(0)
            except httpx.TransportError:
                assert life < 3
    assert not waiting
    check_against_the_unbroken_run(scores, start())


def test_two_servers_sent_the_same_points_at_once_agree(tmp_path, store_url, start):
    scores = {}
    with (
        henka_server(tmp_path, store=store_url) as one,
        henka_server(tmp_path, store=store_url) as two,
        ThreadPoolExecutor(2) as threads,
    ):
        for entries in requests(1):
            list(threads.map(send, (one, two), [entries] * 2, [scores] * 2))
        for path in "/v1/streams", "/v1/alerts", "/metrics?collect[]=score&collect[]=expected":
            assert one.client.get(path).text == two.client.get(path).text
    assert len(scores) == 3000 * len(SIGNALS)
    check_against_the_unbroken_run(scores, start())


def test_an_outage_a_reload_and_a_stop(tmp_path):
    port, config, (times, values) = free_port(), tmp_path / "henka.yml", signal(400)
    config.write_text("false_alerts: 1/7d\n")
    options, env = ("--appendonly", "yes"), {"HENKA_CONFIG": str(config), "HENKA_LOG_FORMAT": "json"}
    with (
        redis_server(port, tmp_path, *options) as redis,
        henka_server(tmp_path, store=f"redis://127.0.0.1:{port}", env=env) as server,
    ):
        client, later = server.client, columns("x", times, values, slice(300, None))
        client.post("/v1/points", json=columns("x", times, values, slice(300))).raise_for_status()
        redis.kill()
        redis.wait()
        for response in client.post("/v1/points", json=later), client.get("/readyz"), client.get("/v1/streams"):
            assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
        assert client.get("/healthz").status_code == 200
        assert "henka_store_up 0" in client.get("/metrics").text

        with redis_server(port, tmp_path, *options):
            wait_for(lambda: client.get("/readyz").status_code == 200)
            assert client.post("/v1/points", json=later).json()["accepted"] == 100
            path = "/v1/streams/" + client.get("/v1/streams").json()["streams"][0]["id"]
            for text, logged in ("false_alerts: 1/1d", "reloaded"), ("false_alerts: never", "refused"):
                config.write_text(text)
                server.process.send_signal(signals.SIGHUP)
                wait_for(lambda: logged in server.log.read_text())  # noqa: B023
                detail = client.get(path).json()
                assert (detail["settings"]["false_alerts"], detail["points"]) == ("1/1d", 400)
            server.process.terminate()
            assert server.process.wait(60) == 0
    assert [json.loads(line)["event"] for line in server.log.read_text().splitlines()][-1] == "stopped"


def test_sigterm_answers_the_request_in_hand_and_takes_no_more(tmp_path):
    with Redis(tmp_path) as redis, henka_server(tmp_path, store=redis.url) as server, ThreadPoolExecutor(1) as thread:
        redis("CLIENT", "PAUSE", 60_000, "WRITE")
        answer = thread.submit(server.client.post, "/v1/points", json=columns("x", *signal(10)))
        wait_for(lambda: "henka_queued_points 10" in server.client.get("/metrics?collect[]=health").text)
        server.process.terminate()
        wait_for(lambda: not listens(httpx.URL(server.url).port))
        assert not answer.done()
        redis("CLIENT", "UNPAUSE")
        assert (answer.result().json()["accepted"], server.process.wait(60)) == (10, 0)
    assert "appendonly yes" in server.log.read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("--host", "0.0.0.0"), "HENKA_TOKEN"), (("--config", "missing.yml"), "missing.yml"), ((), "cannot listen")],
)
def test_a_bad_start_names_its_cause(tmp_path, sqlite_url, arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:  # So that nothing can listen, even if a check fails.
        command = serve_command("--store", sqlite_url, "--port", taken.getsockname()[1], *arguments)
        result = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 2
    assert cause in result.stderr


def test_a_redis_that_may_evict_is_refused_at_start(tmp_path):
    port, options = free_port(), ("--maxmemory-policy", "allkeys-lru", "--rename-command", "CONFIG", "")
    with redis_server(port, tmp_path, *options), socket.create_server(("127.0.0.1", 0)) as taken:
        command = serve_command("--store", f"redis://127.0.0.1:{port}", "--port", taken.getsockname()[1])
        result = subprocess.run(command, cwd=tmp_path, env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 2
    assert "noeviction" in result.stderr
