"""What makes a stream the stream it is: a name and a set of labels."""

import hashlib
from collections.abc import Mapping
from typing import Literal

import msgspec

from henka.errors import InputError
from henka_service import limits

Type = Literal["gauge", "counter", "delta"]


class Series(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """A stream as its sender describes it. `labels` leaves out `__name__`."""

    name: str
    labels: Mapping[str, str] = {}
    type: Type | None = None
    """What the sender declared. The stream remembers it, so None changes nothing."""
    histogram: str | None = None
    """Set to `x` on `x_sum` and `x_count`, which together feed the stream `x_mean`. `x_sum` itself is not scored."""
    derived: bool = False
    """Made by henka, as a histogram's mean or a group. Once a sender uses the name, the stream is the sender's."""

    @property
    def id(self) -> str:
        """24 hex digits, the same for the same name and labels in any order."""
        spelled = msgspec.json.encode((self.name, sorted(self.labels.items())))
        return hashlib.blake2b(spelled, digest_size=12).hexdigest()

    @property
    def selectable(self) -> dict[str, str]:
        """The labels as a selector sees them."""
        return {**self.labels, "__name__": self.name}

    def check(self) -> None:
        """Raise `InputError` unless a stream can have this name and these labels."""
        check_name(self.name, "a stream's name")
        if len(self.labels) > limits.LABELS:
            raise InputError(f"a stream can have at most {limits.LABELS} labels, got {len(self.labels)}")
        for label, value in self.labels.items():
            check_name(label, "a label's name")
            if label == "__name__":
                raise InputError("__name__ cannot be a label: it stands for the stream's name")
            if len(value) > limits.LABEL_VALUE_LENGTH:
                raise InputError(
                    f"a label's value can have at most {limits.LABEL_VALUE_LENGTH} characters; {label} has {len(value)}"
                )
        if (length := sum(map(len, self.labels)) + sum(map(len, self.labels.values()))) > limits.LABELS_LENGTH:
            raise InputError(f"a stream's labels can have at most {limits.LABELS_LENGTH} characters, got {length}")


def check_spelled(labels: bytes) -> None:
    """Before they are parsed."""
    if len(labels) > limits.SPELLED_LABELS_BYTES:
        raise InputError(f"a stream's labels can take at most {limits.SPELLED_LABELS_BYTES} bytes, got {len(labels)}")


def check_name(name: str, what: str) -> None:
    if not 0 < len(name) <= limits.NAME_LENGTH:
        raise InputError(f"{what} needs 1 to {limits.NAME_LENGTH} characters, got {len(name)}")
