"""Exact nearest neighbours.

Points lie in tiles of nearby ones. A search measures a whole tile at once with vector instructions, and skips each
tile whose bounding box is too far. That is a k-d tree's pruning in few dimensions, and brute force's speed in many.
"""

import numpy as np

from henka.fitted.method import subsample
from henka.kernel import Floats, Ints, kernel

TILE = 64
MOST_ROWS = 20_000
MOST_CELLS = 3_500_000  # So that the model fits in the largest file.


class Neighbours:
    """Right for points in any order, and fast for those in `tile_order`."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        starts, width = np.arange(0, len(points), TILE), points.shape[1]
        self.low, self.high = (bound.reduceat(points, starts).T.copy() for bound in (np.minimum, np.maximum))
        padded = np.concatenate([points, np.full((-len(points) % TILE, width), np.inf)])
        self.tiles = padded.reshape(-1, TILE, width).transpose(0, 2, 1).copy()

    def search(self, rows: Floats, count: int) -> tuple[Floats, Ints]:
        """The distances and indices of each row's nearest points, nearest first."""
        return nearest(rows, self.tiles, self.low, self.high, min(count, len(self.points)))

    def search_others(self, count: int) -> tuple[Floats, Ints]:
        """The same for each of the points, itself left out."""
        distances, indices = self.search(self.points, count + 1)
        return distances[:, 1:].copy(), indices[:, 1:].copy()

    def blame(self, rows: Floats, count: int = 5) -> Floats:
        """Each feature's squared gap from the mean of the nearest points."""
        return (rows - mean_of(self.points, self.search(rows, count)[1])) ** 2


def reference_rows(rows: Floats, most: int = MOST_ROWS) -> Floats:
    """As many of the rows as a method may keep."""
    return subsample(rows, min(most, MOST_CELLS // rows.shape[1]))


def distinct(rows: Floats) -> Floats:
    fingerprints = (rows * np.random.default_rng(0).normal(size=rows.shape[1])).sum(axis=1)
    return rows[np.sort(np.unique(fingerprints, return_index=True)[1])]


def tile_order(points: Floats) -> Ints:
    """Halve the points along their widest feature, again and again, at multiples of a tile."""
    order, spans = np.arange(len(points)), [(0, len(points))]
    while spans:
        start, end = spans.pop()
        if end - start > TILE:
            members = order[start:end]
            sample = points[members[:: len(members) // TILE]]
            half = -(-len(members) // TILE) // 2 * TILE
            order[start:end] = members[np.argpartition(points[members, sample.var(axis=0).argmax()], half)]
            spans += [(start, start + half), (start + half, end)]
    return order


@kernel
def mean_of(values: Floats, indices: Ints) -> Floats:
    """For each row of `indices`, the mean of those rows of `values`."""
    means = np.zeros((len(indices), values.shape[1]))
    for i in range(len(indices)):
        for index in indices[i]:
            for j in range(values.shape[1]):
                means[i, j] += values[index, j]
        for j in range(values.shape[1]):
            means[i, j] /= indices.shape[1]
    return means


@kernel
def nearest(rows: Floats, tiles: Floats, low: Floats, high: Floats, count: int) -> tuple[Floats, Ints]:
    found, indices = np.full((len(rows), count), np.inf), np.zeros((len(rows), count), np.int64)
    bounds, squares = np.empty(len(tiles)), np.empty(TILE)
    width = rows.shape[1]
    for i in range(len(rows)):
        for tile in range(len(tiles)):
            bounds[tile] = 0.0
        for j in range(width):
            x = rows[i, j]
            for tile in range(len(tiles)):
                bounds[tile] += max(low[j, tile] - x, x - high[j, tile], 0.0) ** 2
        home, worst = 0, np.inf
        for tile in range(len(tiles)):
            if bounds[tile] < bounds[home]:
                home = tile
        for step in range(2 * len(tiles)):
            tile = home ^ step  # The nearest tile, then its siblings outwards: they tighten `worst` soonest.
            if tile >= len(tiles) or bounds[tile] >= worst:
                continue
            for lane in range(TILE):
                squares[lane] = 0.0
            for j in range(0, width - 1, 2):
                x, y = rows[i, j], rows[i, j + 1]
                for lane in range(TILE):
                    squares[lane] += (x - tiles[tile, j, lane]) ** 2 + (y - tiles[tile, j + 1, lane]) ** 2
            if width % 2:
                x = rows[i, width - 1]
                for lane in range(TILE):
                    squares[lane] += (x - tiles[tile, width - 1, lane]) ** 2
            nearer = 0
            for lane in range(TILE):
                nearer += squares[lane] < worst
            for lane in range(TILE if nearer else 0):
                if squares[lane] < worst:
                    place = count - 1
                    while place and found[i, place - 1] > squares[lane]:
                        found[i, place], indices[i, place] = found[i, place - 1], indices[i, place - 1]
                        place -= 1
                    found[i, place], indices[i, place] = squares[lane], tile * TILE + lane
                    worst = found[i, count - 1]
        for place in range(count):
            found[i, place] = np.sqrt(found[i, place])
    return found, indices
