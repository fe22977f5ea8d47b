"""The service's errors. `api.errors` gives each its status."""

from henka.errors import InputError


class TooLargeError(InputError):
    """A request past one of the stated limits."""


class UnsupportedError(InputError):
    """A content type or encoding that henka does not read."""


class NotFoundError(InputError):
    """No such stream, alert or incident."""


class DamagedError(InputError):
    """A stream whose stored state cannot be read."""


class UnavailableError(Exception):
    """The request cannot be served now, and is safe to repeat."""


class StoreError(UnavailableError):
    """The store failed or did not answer. A write may or may not have happened."""


class StoreSetupError(StoreError):
    """The store may drop what it is given, or is not as its URL says. Waiting will not help."""
