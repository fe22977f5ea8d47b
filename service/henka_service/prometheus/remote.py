"""Another server, as a command-line tool talks to it: patient with outages, and plain about failures."""

import time
from typing import Any, Self

import httpx

from henka.errors import InputError

_PAUSES = (0.5, 1, 2, 4, 8, 15, 30)
_PASSING = (429, 502, 503, 504)


class Remote:
    """A user name and password in `url` are sent as Basic authentication, and kept out of messages."""

    def __init__(self, url: str, token: str | None = None) -> None:
        address = parse_url(url)
        self.url = str(address.copy_with(userinfo=b"", query=None)).rstrip("/")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._client = httpx.Client(base_url=address, headers=headers, timeout=httpx.Timeout(300, connect=10))
        self._has_answered = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Retry for a minute, unless the server has never answered: then the address is probably wrong."""
        pauses = iter(_PAUSES)
        while True:
            try:
                response = self._client.request(method, path, **options)
            except httpx.RequestError as error:
                if not self._has_answered or (pause := next(pauses, None)) is None:
                    raise InputError(f"cannot reach {self.url}: {error or type(error).__name__}") from None
            else:
                self._has_answered = True
                if response.status_code not in _PASSING or (pause := next(pauses, None)) is None:
                    return response
            time.sleep(pause)

    def refusal(self, response: httpx.Response, message: str | None = None) -> InputError:
        said = message or " ".join(response.text.split())[:300]
        return InputError(f"{self.url} answered {response.status_code} {response.reason_phrase}: {said}")


def parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:  # Its words may quote part of a password.
        raise InputError("cannot read the address: check its port, and percent-encode / ? # in a password") from None
    if address.scheme not in ("http", "https") or not address.host:
        raise InputError("a server's address must start with http:// or https://")
    return address
