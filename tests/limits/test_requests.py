"""Each limit on a request, against a real server that the kernel holds to a budget of memory and CPU time."""

import asyncio
import contextlib
import gzip
import json
import os
import re
import resource
import select
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import cramjam
import pytest
from starlette.requests import Request

from henka_service import limits
from henka_service.api.intake import Intake
from henka_service.errors import UnavailableError
from henka_service.health import Health
from tests.components import wait_for
from tests.ingest import prompb
from tests.servers import henka_server
from tests.stack import exported
from tests.stack.programs import snappy

MEMORY, SECONDS = 700 * 2**20, 15
FULL = limits.BODY_BYTES - 1000
PROTOBUF, JSON = {"content-type": "application/x-protobuf"}, {"content-type": "application/json"}
V2 = {"content-type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
POINTS, WRITE, OTLP, LINES = "/v1/points", "/api/v1/write", "/v1/metrics", "/write"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with henka_server(tmp_path_factory.mktemp("limits"), "--max-streams", 3) as server:
        assert server.client.post(POINTS, json={"name": "known", "value": 1}).is_success
        yield server


@pytest.fixture
def server(shared):
    """Past the memory, an allocation fails; past the time, the server is killed. It must still score afterwards."""
    pid = shared.process.pid
    held = 1024 * int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    spent = sum(map(int, ticks)) // os.sysconf("SC_CLK_TCK")
    for kind, most in (resource.RLIMIT_DATA, held + MEMORY), (resource.RLIMIT_CPU, spent + SECONDS):
        resource.prlimit(pid, kind, (most, resource.getrlimit(kind)[1]))
    yield shared
    assert shared.client.post(POINTS, json={"name": "known", "value": 1}).json()["accepted"] == 1
    assert "Traceback" not in shared.log.read_text()


def field(number, content):
    size, length = len(content), bytearray()
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + content


def point(**fields):
    return json.dumps({"name": "a", "value": 1} | fields).encode()


def otlp_json(points):
    return b'{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"a","gauge":{"dataPoints":[%b]}}]}]}]}' % points


def otlp_protobuf(*kinds):
    return field(1, field(2, b"".join(field(2, field(1, b"a") + field(kind, points)) for kind, points in kinds)))


def many_labels(count, length=1):
    return {f"l{n}": "x" * length for n in range(count)}


def remote_write(encode, labels):
    return snappy(encode(prompb.series("a", (1, 1), **labels)))


def case(name, path, body, status, words, headers=JSON):
    return pytest.param(path, body, headers, status, words, id=name)


TIMED = b"\x19" + (2 * 10**6).to_bytes(8, "little")
CASES = [
    case("body", POINTS, lambda: b" " * (limits.BODY_BYTES + 1), 413, "at most 33554432 bytes"),
    case("body with no length", LINES, lambda: (b"\n" * 2**20 for _ in range(40)), 413, "at most 33554432 bytes"),
    case("small body", "/v1/mutes", lambda: b" " * 2**21, 413, "at most 1048576 bytes"),
    case("gzip", LINES, lambda: gzip.compress(bytes(2**22)) * 1000, 413, "decompressed", {"content-encoding": "gzip"}),
    case(
        "zstd",
        WRITE,
        lambda: bytes(cramjam.zstd.compress(bytes(2**22))) * 1000,
        413,
        "decompressed",
        {"content-encoding": "zstd"},
    ),
    case("snappy", WRITE, lambda: b"\xff\xff\xff\xff\x07\x00", 413, "decompressed", PROTOBUF),
    case("nesting", POINTS, lambda: b"[" * 10**6, 400, "nested more than 32"),
    case("nesting in OTLP", OTLP, lambda: otlp_json(b'{"x":' + b"[" * 10**6), 400, "recursion"),
    case("nesting in a mute", "/v1/mutes", lambda: b'{"x":' + b"[" * 10**5, 400, "cannot be used"),
    case("lists", POINTS, lambda: b"[" + b"[]," * (FULL // 3) + b"[]]", 413, "2000000 JSON objects"),
    case("objects in OTLP", OTLP, lambda: otlp_json(b"{}," * (FULL // 3) + b"{}"), 413, "2000000 JSON objects"),
    case("values", POINTS, lambda: b"[" + b"1," * (FULL // 2) + b"1]", 413, "6000000 JSON values"),
    case("points", POINTS, lambda: point(value=None, values=[1] * (limits.POINTS + 1)), 413, "1000000 points"),
    case("lines", LINES, lambda: b"a b=1\n" * (FULL // 6), 413, "1000000 fields"),
    case("samples", WRITE, lambda: snappy(field(1, b"\x12\x00" * (FULL // 2))), 413, "1000000 points", PROTOBUF),
    case("references", WRITE, lambda: snappy(field(5, field(1, bytes(FULL)))), 413, "packed numbers", V2),
    case(
        "points of several kinds",
        OTLP,
        lambda: otlp_protobuf((5, b"\x0a\x00" * 10), *((kind, b"\x0a\x00" * limits.POINTS) for kind in (7, 9, 10, 11))),
        413,
        "1000000 points",
        PROTOBUF,
    ),
    case("series", LINES, lambda: b"".join(b"a%d b=1\n" % n for n in range(limits.SERIES + 1)), 413, "250000 series"),
    case(
        "sets of variables",
        POINTS,
        lambda: b"[%b]" % b",".join(point(value={f"v{n}": 1}) for n in range(limits.VARIABLE_SETS + 1)),
        413,
        "1000 sets of variables",
    ),
    case("variables", POINTS, lambda: point(value=dict.fromkeys(many_labels(10**5), 1)), 422, "1 to 64 variables"),
    case("variable's name", POINTS, lambda: point(value={"v" * 10**7: 1}), 422, "1 to 1024 characters"),
    case("name", POINTS, lambda: point(name="a" * 10**7), 422, "1 to 1024 characters"),
    case("label's name", POINTS, lambda: point(labels={"l" * 1025: "x"}), 422, "1 to 1024 characters"),
    case("label's value", POINTS, lambda: point(labels=many_labels(1, 4097)), 422, "at most 4096 characters"),
    case("labels", POINTS, lambda: point(labels=many_labels(129)), 422, "at most 128 labels"),
    case("labels' length", POINTS, lambda: point(labels=many_labels(5, 4000)), 422, "at most 16384 characters"),
    case("labels' bytes", POINTS, lambda: point(labels=many_labels(1, FULL)), 422, "at most 1048576 bytes"),
    case("labels in 1.0", WRITE, lambda: remote_write(prompb.v1, many_labels(129)), 400, "128 labels", PROTOBUF),
    case("labels in 2.0", WRITE, lambda: remote_write(prompb.v2, many_labels(5000)), 400, "128 labels", V2),
    case(
        "empty labels in 1.0",
        WRITE,
        lambda: snappy(field(1, b"\x0a\x00" * (FULL // 2) + b"\x12\x00")),
        400,
        "at most 1048576 bytes",
        PROTOBUF,
    ),
    case(
        "attributes",
        OTLP,
        lambda: otlp_protobuf((5, field(1, b"\x3a\x00" * (FULL // 2) + TIMED))),
        200,
        "at most 1048576 bytes",
        PROTOBUF,
    ),
    case("tags", LINES, lambda: b"a" + b",t=v" * (FULL // 4) + b" b=1", 400, "at most 65536 bytes"),
    case("time", POINTS, lambda: point(time=10**13), 422, "10 minutes ahead"),
]


@pytest.mark.parametrize(("path", "body", "headers", "status", "words"), CASES)
def test_past_a_limit_the_refusal_names_it(server, path, body, headers, status, words):
    answer = server.client.post(path, content=body(), headers=headers)
    assert (answer.status_code, words.encode() in answer.content) == (status, True), answer.content[:500]
    assert len(answer.content) < 1000


def test_a_model_that_is_too_large_is_refused(server):
    answer = server.client.put("/v1/models/large", content=bytes(limits.MODEL_BYTES + 1))
    assert (answer.status_code, str(limits.MODEL_BYTES) in answer.text) == (413, True)


def test_an_explosion_of_streams_is_named_to_the_sender_in_the_log_and_in_metrics(server):
    answer = server.client.post(LINES, content=b"".join(b"http,user=%d hits=1\n" % n for n in range(20_000)))
    assert answer.status_code == 400
    assert re.search("partial write.*http_hits, whose label user has.*dropped=19998", answer.text)
    assert "whose label user" in server.log.read_text()
    assert exported.total(server, "henka_exploded_label_values", metric="http_hits", label="user") > 1000
    assert exported.total(server, "henka_streams") == exported.total(server, "henka_streams_limit") == 3


def test_bodies_that_wait_are_bounded_together(server):
    head = b"POST /write HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % limits.BODY_BYTES
    address, count = ("127.0.0.1", server.client.base_url.port), limits.QUEUED_BYTES // limits.BODY_BYTES + 1
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(socket.create_connection(address)) for _ in range(count)]
        for connection in connections:
            connection.sendall(head + bytes(limits.BODY_BYTES - 1))
        (refused,) = select.select(connections, [], [], 50)[0]
        assert refused.recv(100).startswith(b"HTTP/1.1 503")
    wait_for(lambda: server.client.post(LINES, content=b"\n" * 10**6).status_code == 204)


def test_points_that_wait_are_bounded_together(server):
    """Most are henka's own series, which it skips: they wait like any other, and cost nothing to score."""
    ones = [1] * (limits.QUEUED_POINTS // 3 + 1)
    timed = {"name": "known", "times": [1], "values": [1]}
    body = json.dumps([timed, {"name": "henka_skipped", "times": ones, "values": ones}])
    with contextlib.closing(sqlite3.connect(server.log.parent / "henka.db")) as database, ThreadPoolExecutor() as pool:
        database.execute("BEGIN IMMEDIATE")
        sent = [pool.submit(server.client.post, POINTS, content=body) for _ in range(3)]
        answer = next(as_completed(sent)).result()
        database.rollback()
    assert (answer.headers["retry-after"], "points are waiting" in answer.text) == ("2", True)
    assert sorted(each.result().status_code for each in sent) == [200, 200, 503]


def test_a_body_that_stalls_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.01)
    request = Request({"type": "http", "headers": []}, asyncio.Queue().get)
    with pytest.raises(UnavailableError, match="took over"):
        asyncio.run(Intake(Health()).read(request, 100))
