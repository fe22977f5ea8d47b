"""TLS and passwords, on one Redis and on a cluster."""

import subprocess
import traceback
from urllib.parse import quote

import pytest

from henka.errors import InputError
from henka_service.errors import StoreError, StoreSetupError
from henka_service.prometheus.remote import parse_url
from henka_service.store.urls import open_store
from tests.components import find, wait_for
from tests.redises import Cluster, Redis
from tests.servers import henka_server
from tests.service.helpers import START, Node

PASSWORD = "hunter2/?#@%:+hunter2"
QUOTED = quote(PASSWORD, safe="")
POINTS = [{"name": f"s{number}", "time": START, "value": 1} for number in range(20)]


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Its own authority, for 127.0.0.1 alone. Servers and clients both present it."""
    path = tmp_path_factory.mktemp("tls") / "redis.pem"
    command = [find("openssl"), "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", "-"]
    path.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout + path.read_bytes())
    return path


@pytest.fixture(scope="module", params=[Redis, Cluster])
def url(request, certificate, tmp_path_factory):
    options = [part for name in ("cert", "key", "ca-cert") for part in (f"--tls-{name}-file", certificate)]
    options += ["--tls-cluster", "yes", "--requirepass", "other"]
    options += ["--user", "henka", "on", f">{PASSWORD}", "~henka:*", "+@all", "-@dangerous", "+info", "+role"]
    files = {"ssl_ca_certs": str(certificate), "ssl_certfile": str(certificate)}
    size = {"primaries": 2} if request.param is Cluster else {}
    with request.param(
        tmp_path_factory.mktemp("redis"), *options, ssl=True, password="other", **files, **size
    ) as redis:
        secure = redis.url.replace("redis", "rediss").replace("://", f"://henka:{QUOTED}@")
        yield f"{secure}?ssl_certfile={certificate}&ssl_ca_certs={certificate}"


def failure(url, run, kind=StoreError):
    store = open_store(url)
    with pytest.raises(kind) as caught:
        run(store.ping())
    run(store.close())
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + store.place
    return str(caught.value)


def test_points_go_through_tls_as_a_user_with_few_rights(url, run):
    store = open_store(url)
    node = Node(store, run)
    assert node.post(*POINTS).accepted == len(node.streams()) == len(POINTS)
    run(store.close())


def test_what_is_wrong_is_named_and_the_password_is_not(url, run):
    assert "password" in failure(url.replace("henka:", "henka:x"), run, StoreSetupError)
    assert "certificate verify failed" in failure(url.partition("&ssl_ca_certs")[0], run)
    assert "mismatch" in failure(url.replace("127.0.0.1", "localhost"), run)
    assert "Redis at 127.0.0.1" in failure(url.replace("rediss", "redis").partition("?")[0], run)


def test_a_redis_that_repeats_the_password_is_not_repeated(tmp_path, run):
    with Redis(tmp_path, "--rename-command", "AUTH", "") as redis:
        assert "AUTH" in failure(redis.url.replace("://", f"://:{QUOTED}@"), run)


@pytest.mark.parametrize("password", ["77/hunter2", "77?hunter2", "77#hunter2", "77?a=hunter2", "[hunter2"])
def test_a_password_that_needs_escaping_is_not_taken_for_a_host(password):
    with pytest.raises(InputError, match="percent-encoded") as caught:
        open_store(f"redis://127.0.0.1:{password}@127.0.0.1")
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_password_in_another_servers_address_is_not_taken_for_a_port():
    with pytest.raises(InputError, match="percent-encode") as raised:
        parse_url("http://me:hunter2/x@127.0.0.1/api/v1/write")
    assert "hunter2" not in str(raised.value)


def test_no_log_or_answer_holds_the_password(tmp_path):
    with (
        Redis(tmp_path, "--requirepass", PASSWORD, password=PASSWORD) as redis,
        henka_server(tmp_path, "--log-level", "debug", store=redis.url.replace("://", f"://:{QUOTED}@")) as server,
    ):
        said = [server.client.post("/v1/points", json=POINTS).raise_for_status().text]
        redis("CONFIG", "SET", "requirepass", "changed")
        redis("CLIENT", "KILL", "TYPE", "normal")
        wait_for(lambda: "cannot be dispatched" in server.log.read_text())
        said += [server.client.get(path).text for path in ("/readyz", "/v1/streams", "/metrics")]
    assert "refuses the user and password" in said[1]
    assert "hunter2" not in "".join(said) + server.log.read_text()
