"""Streams spoiled in every part and way, beside a sound one, under a real server."""

import itertools
import random

from henka_service.series import Series
from henka_service.store.redis_commands import head_keys
from henka_service.store.urls import open_store
from tests.components import wait_for
from tests.redises import Redis
from tests.servers import henka_server
from tests.service.helpers import Node, columns, signal, unbroken

SPOILS = {
    "noise": lambda content: random.Random(0).randbytes(len(content)),
    "noise_after_version": lambda content: content[:8] + random.Random(1).randbytes(len(content) - 8),
    "short": lambda content: content[:-3],
    "long": lambda content: content + bytes(24),
    "missing": lambda content: None,
}
CASES = {
    f"{part}_{spoil}": (part, spoil) for part, spoil in itertools.product(("head", "tail", "snapshot", "about"), SPOILS)
}
PAGES = ("metrics", "v1/streams", "v1/streams?sort=score", "v1/alerts", "v1/incidents", "v1/noisiest", "v1/refusals")


def keys_of(name):
    (head,) = head_keys([Series(name).id])
    return {"head": head} | {part: f"{head}:{part}" for part in ("tail", "snapshot", "about")}


def test_no_damage_reaches_another_stream_or_is_overwritten(tmp_path, run):
    times, values = signal()
    with Redis(tmp_path) as redis:
        store = open_store(redis.url)
        node = Node(store, run)
        for name in "sound", *CASES:
            node.post(columns(name, times, values, slice(598)))
            for at in 598, 599:  # At most one of them is due a snapshot, which leaves no tail.
                if not redis("EXISTS", keys_of(name)["tail"]):
                    node.post(columns(name, times, values, slice(at, at + 1)))
        run(store.close())
        for name, (part, spoil) in CASES.items():
            key = keys_of(name)[part]
            content = SPOILS[spoil](redis("GET", key))
            redis(*("DEL", key) if content is None else ("SET", key, content))
        before = {name: redis("MGET", *keys_of(name).values()) for name in CASES}

        with henka_server(tmp_path, store=redis.url) as server:
            client = server.client
            assert {page: client.get(page).status_code for page in PAGES} == dict.fromkeys(PAGES, 200)
            assert [name for name in CASES if client.get(f"/v1/streams/{Series(name).id}").is_server_error] == []
            entries = [columns(name, times, values, slice(598, 718)) for name in ("sound", *CASES)]
            answer = client.post("/v1/points?scores=true", json=entries).raise_for_status().json()
            wait_for(lambda: client.get("/v1/incidents").json()["incidents"] or "Traceback" in server.log.read_text())

        refused = {entries[each["index"] // 120]["name"] for each in answer["rejected"] if each["reason"] == "damaged"}
        assert {name: redis("MGET", *keys_of(name).values()) for name in refused} == {
            name: before[name] for name in refused
        }
    assert refused == CASES.keys()
    assert [each["score"] for each in answer["scores"][-118:]] == unbroken(times, values)[0][600:718]
    assert all(Series(name).id in server.log.read_text() for name in refused)
    assert "Traceback" not in server.log.read_text()
