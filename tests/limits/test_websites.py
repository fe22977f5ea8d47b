"""What a page of another website can do to a server with no token."""

import pytest

from henka_service.api.websites import objection
from tests.servers import henka_server


def test_another_website_can_neither_write_nor_read(tmp_path):
    with henka_server(tmp_path) as server:
        client, point = server.client, {"name": "x", "value": 1}
        written = client.post("/v1/points", json=point, headers={"Origin": "https://example.org"})
        read = client.get("/v1/streams", headers={"Host": "example.org:8470"})
        assert (written.status_code, read.status_code) == (403, 403)
        assert "Origin 'https://example.org'" in written.json()["error"]
        assert "Host 'example.org:8470'" in read.json()["error"]
        assert client.get("/v1/streams").json()["streams"] == []
        assert client.post("/v1/points", json=point, headers={"Origin": server.url}).json()["accepted"] == 1


@pytest.mark.parametrize(
    ("host", "origin", "loopback", "is_taken"),
    [
        (b"LocalHost:8470", b"http://localhost:8470", "127.0.0.1", True),
        (b"[::1]:9000", None, "127.0.0.1", True),
        (b"laptop:8470", None, "laptop", True),
        (b"henka.example.com", b"https://henka.example.com", "127.0.0.1", True),
        (b"127.0.0.1:8470", b"https://henka.example.com", "127.0.0.1", True),
        (b"henka:8470", None, None, True),
        (b"henka:8470", b"https://example.org", None, False),
        (b"localhost:8470", b"http://localhost:3000", "127.0.0.1", False),
        (b"localhost:8470", b"null", "127.0.0.1", False),
        (b"localhost.example.org", None, "127.0.0.1", False),
        (b"127.0.0.1.example.org", b"http://127.0.0.1.example.org", "127.0.0.1", False),
        (b"[\xff", None, "127.0.0.1", False),
    ],
)
def test_only_the_servers_own_names_and_pages_are_taken(host, origin, loopback, is_taken):
    assert (objection(host, origin, loopback, "https://henka.example.com/prefix") is None) == is_taken
