"""The limits on a request as a whole, which every decoder applies."""

from henka_service import limits
from henka_service.errors import TooLargeError
from henka_service.ingest.batch import Batch


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(f"a request can have at most {limit} {what}; send smaller batches")


def check_json(body: bytes) -> None:
    """Before it is parsed. Marks within strings count too, which no real body notices."""
    if len(body) > limits.JSON_CONTAINERS:
        check_count(body.count(b"{") + body.count(b"["), limits.JSON_CONTAINERS, "JSON objects and lists")
        check_count(body.count(b","), limits.JSON_VALUES, "JSON values")


def checked(batches: list[Batch]) -> list[Batch]:
    if sum([len(batch.keys) for batch in batches]) > limits.SERIES:
        check_count(len(set().union(*(batch.keys for batch in batches))), limits.SERIES, "series")
    return batches
