"""The most that henka takes. Each is set above what real senders bring; docs/limits.md lists them."""

from henka import limits as library
from henka.units import DAY, MINUTE

BODY_BYTES = 32 * 2**20
"""Of one request, before and after decompression."""
BODY_SECONDS = 60
"""For a body to arrive."""
QUEUED_BYTES = 8 * BODY_BYTES
"""Of the bodies of all unanswered requests, before and after decompression together."""
POINTS = 1_000_000
"""In one request."""
SERIES = 250_000
"""In one request."""
VARIABLE_SETS = 1000
"""Different ones in one request. Each is a commit of its own."""
QUEUED_POINTS = 2 * POINTS
"""Waiting to be scored, over all requests."""
NESTING = 32
JSON_CONTAINERS = 2_000_000
"""Objects and lists in one body. An empty one is two bytes long, and takes thirty times that in memory."""
JSON_VALUES = 6_000_000
LABELS = 128
NAME_LENGTH = 1024
"""Of a stream's, a label's or a variable's name, in characters."""
LABEL_VALUE_LENGTH = 4096
LABELS_LENGTH = 16_384
"""Of all a stream's labels, names and values."""
SPELLED_LABELS_BYTES = 2**20
"""Of one series' labels as the wire spells them. Longer ones are refused unread."""
VARIABLES = library.VARIABLES
MODEL_BYTES = BODY_BYTES
MODELS = 1000
FUTURE = 10 * MINUTE
"""How far a point's time may be ahead of the server's clock."""
OUTBOX = 500_000
"""Changes to alerts that wait for the dispatcher."""

# Options of `henka serve` change these.
STREAMS = 250_000
IDLE = 15 * DAY
ALERTS = 100_000
