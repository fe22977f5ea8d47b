"""What an export holds. Each is the store's own bytes, so what this release cannot read is copied all the same."""

import msgspec

from henka_service.alerts import AlertObject
from henka_service.store.dispatch import Table
from henka_service.store.outbox import Transition


class _Record(msgspec.Struct, frozen=True, array_like=True, tag=True):
    pass


class ModelRecord(_Record, frozen=True):
    """With no name, it is kept for the streams whose snapshots were made under it."""

    name: str | None
    digest: str
    about: bytes
    content: bytes


class StreamRecord(_Record, frozen=True):
    id: str
    head: bytes | None
    tail: bytes | None
    snapshot: bytes | None
    about: bytes | None


class StepsRecord(_Record, frozen=True):
    """The open steps of a group's stream."""

    id: str
    head: bytes


class OutboxRecord(_Record, frozen=True):
    transition: Transition


class AlertRecord(_Record, frozen=True):
    alert: AlertObject
    windows: list[bytes]


class RowRecord(_Record, frozen=True):
    """Of the dispatcher's tables: an incident, a mute, a mark or a notification."""

    table: Table
    key: str
    row: bytes


Record = ModelRecord | StreamRecord | StepsRecord | OutboxRecord | AlertRecord | RowRecord

_ROW_KINDS = {"open": "incident", "closed": "incident", "mutes": "mute", "marks": "mark"}
KINDS = ("stream", "alert", "incident", "mute", "mark", "model")


def kind_of(record: Record) -> str | None:
    """What users call it, if it is one of `KINDS`."""
    match record:
        case StreamRecord():
            return "stream"
        case AlertRecord():
            return "alert"
        case RowRecord(table=table):
            return _ROW_KINDS.get(table)
        case ModelRecord(name=str()):
            return "model"
    return None
