"""What each sender is answered, and what becomes of its points, on a real server."""

import gzip
import struct
import subprocess

import cramjam
import pytest
from google.rpc.status_pb2 import Status

from henka_service import limits
from henka_service.ingest.batch import STALE_BITS
from henka_service.times import now
from tests import components
from tests.ingest import prompb
from tests.ingest.decoded import CAPTURES, capture
from tests.ingest.prompb import series
from tests.servers import henka_server
from tests.stack import exported
from tests.stack.programs import REMOTE_WRITE, snappy

T = (now() - 3_600_000) // 1000 * 1000
STALE = struct.unpack("d", struct.pack("Q", STALE_BITS))[0]
V2 = REMOTE_WRITE | {"content-type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
PROTOBUF, JSON = {"content-type": "application/x-protobuf"}, {"content-type": "application/json"}
ROUTES = {"/api/v1/write": PROTOBUF, "/v1/metrics": PROTOBUF, "/write": {}, "/api/v2/write": {}, "/v1/backfill": JSON}


@pytest.fixture
def server(shared_server):
    return shared_server


def write(server, *timeseries, status=204, **types):
    answer = server.client.post("/api/v1/write", content=snappy(prompb.v1(*timeseries, **types)), headers=REMOTE_WRITE)
    assert answer.status_code == status, answer.text
    return answer


def otlp_gauge(name, *points):
    data = [{"timeUnixNano": time * 10**6, "asDouble": value} for time, value in points]
    return {"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": name, "gauge": {"dataPoints": data}}]}]}]}


@pytest.mark.parametrize("name", sorted(path.stem for path in CAPTURES.glob("*.json")))
def test_every_captured_request_is_taken(server, name):
    for stream in exported.streams(server, "{}"):
        server.client.delete(f"/v1/streams/{stream['id']}")
    path, headers, body = capture(name)
    assert server.client.post(path, content=body, headers=headers).status_code == (200 if "otlp" in name else 204)
    wanted = {"inf": "cpu load,x_sp ace", "otl": "http_requests_total"}.get(name[:3], "demo_jobs_total")
    names = {stream["name"] for stream in exported.streams(server, "{}")}
    assert names == set() if name == "rw1-vmagent-1.79" else wanted in names  # That one is a lone stale marker.
    assert not names & {"demo_nan", "demo_inf"}
    scrape = server.client.get("/metrics").content
    lint = subprocess.run([components.find("promtool"), "check", "metrics"], input=scrape, capture_output=True)
    assert lint.returncode == 0, lint.stderr


def test_a_stale_marker_stops_the_export_and_the_next_point_carries_on(server):
    write(server, series("blinking", (T, 1), (T + 1000, 2)))
    assert exported.values(server)["blinking"] == 2
    write(server, series("blinking", (T + 2000, STALE)))
    assert "blinking" not in exported.values(server)
    write(server, series("blinking", (T + 3000, 3)))
    assert exported.values(server)["blinking"] == 3
    assert exported.detail(server, "blinking")["points"] == 3


def test_ordinary_oddities_get_2xx_and_are_counted_by_reason(server):
    def counts():
        kinds = ("henka_points_skipped_total", "henka_points_rejected_total")
        return {each.labels["reason"]: each.value for kind in kinds for each in exported.samples(server, kind)}

    write(server, series("odd", (T, 1)))
    before = counts()
    write(
        server,
        series("odd", (T - 1, 1), (T, 2), (T + 1, float("nan")), (T + 2, float("inf")), (T + 10**9, 1)),
        series("odd_bucket", (T, 1), le="1"),
        series("odd", (T, 1), quantile="0.5"),
        series("henka_score", (T, 1)),
    )
    added = {reason: count - before.get(reason, 0) for reason, count in counts().items() if count != before.get(reason)}
    assert added == dict.fromkeys(["late", "conflict", "nan", "not_finite", "future", "bucket", "quantile", "own"], 1)


def test_a_sender_whose_every_point_is_in_the_future_is_told(server):
    answer = server.client.post("/write?precision=s", content=f"ahead value=1 {T // 1000 + 10**8}")
    assert answer.status_code == 400
    assert "ahead of the server's clock" in answer.json()["error"]


def test_a_histogram_split_over_requests_is_its_rate_and_its_mean(server):
    times = [T, T + 10_000, T + 20_000]
    write(server, series("wait_sum", *zip(times, [5, 15, 45], strict=True)))
    for point in zip(times, [10, 30, 70], strict=True):
        write(server, series("wait_count", point))
    assert exported.held(server, "wait_mean") == [(times[1], 0.5), (times[2], 0.75)]
    shown = {name: value for name, value in exported.values(server).items() if name.startswith("wait")}
    assert shown == {"wait_count": 4, "wait_mean": 0.75}


def test_late_metadata_makes_a_counter_that_outlasts_a_restart(tmp_path):
    with henka_server(tmp_path) as server:
        write(server, series("forks", (T, 100)))
        write(server, forks=prompb.COUNTER)
        write(server, series("forks", (T + 1000, 105), (T + 2000, 110)))
        assert exported.values(server) == {"forks": 5}
    with henka_server(tmp_path) as server:
        write(server, series("forks", (T + 3000, 117)))
        assert exported.values(server) == {"forks": 7}


def test_version_2_is_told_how_much_was_written(server):
    entry = series("two", (T, 1), (T + 1, float("nan")), exemplars=[{"value": 1}])
    body = prompb.v2(entry, series("native", histograms=[{"count_int": 1, "timestamp": T}]))
    answer = server.client.post("/api/v1/write", content=snappy(body), headers=V2)
    kinds = ("Samples", "Histograms", "Exemplars")
    assert [answer.headers[f"X-Prometheus-Remote-Write-{kind}-Written"] for kind in kinds] == ["2", "1", "1"]
    assert answer.status_code == 204


def test_an_invalid_series_gets_400_and_the_others_are_kept(server):
    answer = write(server, series("", (T, 1)), series("beside_invalid", (T, 4)), status=400)
    assert "__name__" in answer.text
    assert answer.headers["X-Prometheus-Remote-Write-Samples-Written"] == "1"
    assert exported.values(server)["beside_invalid"] == 4


def test_a_bad_line_gets_a_partial_write_as_telegraf_expects(server):
    answer = server.client.post("/write?precision=ms", content=iter([b"beside bad=2\n", b"oops\n"]))  # No length.
    assert (answer.status_code, answer.json()["error"][:38]) == (400, "partial write: unable to parse 'oops':")
    assert exported.values(server)["beside_bad"] == 2


def test_what_telegraf_calls_at_start(server):
    created = server.client.post("/query", data={"q": 'CREATE DATABASE "telegraf"'})
    assert (created.status_code, created.json()) == (200, {"results": [{"statement_id": 0}]})
    assert server.client.get("/query", params={"q": "SELECT 1"}).status_code == 400
    ping = server.client.get("/ping", headers={"Authorization": ""})
    assert (ping.status_code, "X-Influxdb-Version" in ping.headers) == (204, True)


def test_otlp_reports_a_partial_success_and_errors_in_the_requests_encoding(server):
    assert server.client.post("/v1/metrics", json=otlp_gauge("partly", (T, 1))).json() == {}
    answer = server.client.post("/v1/metrics", json=otlp_gauge("partly", (T - 1, 1), (T + 1, 2)))
    assert (answer.status_code, answer.json()["partialSuccess"]["rejectedDataPoints"]) == (200, "1")
    empty = server.client.post("/v1/metrics", headers=PROTOBUF)
    assert (empty.status_code, empty.content, empty.headers["content-type"]) == (200, b"", PROTOBUF["content-type"])
    broken = server.client.post("/v1/metrics", content=b"\xff", headers=PROTOBUF)
    assert "not valid protobuf" in Status.FromString(broken.content).message
    assert "not an OTLP request" in server.client.post("/v1/metrics", content=b"{", headers=JSON).json()["message"]


@pytest.mark.parametrize("path", ROUTES)
def test_what_can_never_succeed_gets_4xx(server, path):
    def status(body, encoding):
        headers = ROUTES[path] | {"content-encoding": encoding}
        return server.client.post(path, content=body, headers=headers).status_code

    assert status(b"\xff\xfe", "gzip") == status(gzip.compress(b"\xff\xfe"), "gzip") == 400
    assert status(bytes(cramjam.zstd.compress(bytes(limits.BODY_BYTES + 1))), "zstd") == 413
    assert status(b"x", "br") == 415


@pytest.mark.parametrize("media", ["text/plain", "application/x-protobuf;proto=io.prometheus.write.v3.Request"])
def test_remote_write_refuses_a_schema_that_it_does_not_know(server, media):
    assert server.client.post("/api/v1/write", headers={"content-type": media}).status_code == 415


def test_with_the_store_down_every_sender_is_asked_to_retry(tmp_path):
    port = components.free_port()
    with (
        components.redis_server(port, tmp_path) as redis,
        henka_server(tmp_path, store=f"redis://127.0.0.1:{port}") as server,
    ):
        redis.kill()
        answers = [
            write(server, series("m", (T, 1)), status=503),
            server.client.post("/v1/metrics", json=otlp_gauge("m", (T, 1))),
            server.client.post("/write", content="m f=1"),
        ]
    assert [(answer.status_code, "retry-after" in answer.headers) for answer in answers] == [(503, True)] * 3


def test_a_huge_name_that_many_points_share_is_refused_without_being_read_for_each(server):
    huge, many = "x" * 2**22, range(5000)
    line = f"m,a={huge} " + ",".join(f"f{n}=1" for n in many)
    assert "at most" in server.client.post("/write", content=line).json()["error"]
    entries = [{"labels_refs": [1, 2, 3, 4 + n], "samples": [{"timestamp": T}]} for n in many]
    body = prompb.Request(symbols=["", "__name__", huge, "n", *map(str, many)], timeseries=entries).SerializeToString()
    assert "at most" in server.client.post("/api/v1/write", content=snappy(body), headers=V2).text
    request = otlp_gauge(huge, *((T, 1) for _ in many))
    assert "at most" in server.client.post("/v1/metrics", json=request).json()["partialSuccess"]["errorMessage"]


@pytest.mark.parametrize("time", [-(2**63) + 1, -(2**50), -1, 0, 2**62, 2**63 - 1])
def test_no_time_breaks_the_server(server, time):
    body = snappy(prompb.v1(series("extreme", (time, 1), at=str(time))))
    for path in ("/api/v1/write", "/v1/backfill"):
        assert server.client.post(path, content=body, headers=REMOTE_WRITE).status_code < 500
    assert all(stream["time"] < "3" for stream in exported.streams(server, "extreme"))
