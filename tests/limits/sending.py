import numpy as np

from henka_service.ingest.batch import STALE_BITS
from henka_service.series import Series
from tests.service.helpers import START

STALE = np.array(STALE_BITS, np.uint64).view(np.float64)


def pods(name, numbers, step=0, value=1.0):
    """Entries for `Node.ingest`: a point for each of these pods."""
    return [(Series(name, {"job": "a", "pod": str(number)}), [START + 15 * step], [value]) for number in numbers]


def stored(node):
    return {(each.name, each.labels.get("pod")) for each in node.run(node.catalog.streams(limit=10_000))[0]}


def sweep(node):
    node.run(node.engine.cache.room.expiry.sweep())
