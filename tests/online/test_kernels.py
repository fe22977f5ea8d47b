"""The compiled code itself: its building blocks, its signatures, and other CPUs."""

import json
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy.linalg import hankel

from henka.online import DETECTORS, Cusum, DensityRatio, Mixture, Sst
from henka.online.eigen import leading_vectors
from henka.online.lanes import WIDTH, after, half_to_the, numbers, strip
from tests.online.series import eventful, noise


@numba.njit
def halved(room, x):
    lanes = strip(room)
    for lane in range(WIDTH):
        numbers(lanes)[lane] = x[lane]
    lanes[0] = half_to_the(lanes[0])
    return numba.carray(numbers(lanes), WIDTH).copy()


@numba.njit
def leading(room, lower, size, rank):
    matrix = strip(room)
    vectors = after(matrix, len(lower))
    for place, value in enumerate(lower):
        for lane in range(WIDTH):
            numbers(matrix)[place * WIDTH + lane] = value
    leading_vectors(matrix, size, rank, vectors, after(vectors, rank * size))
    return numba.carray(numbers(vectors), (rank, size, WIDTH))[:, :, 0].copy()


def test_powers_of_a_half():
    room = np.empty(2 * WIDTH, np.float32)
    for x in np.linspace(0, 40, 200 * WIDTH, dtype=np.float32).reshape(-1, WIDTH):
        np.testing.assert_allclose(halved(room, x), 0.5 ** np.minimum(x, 30.0, dtype=float), rtol=3e-7)


@pytest.mark.parametrize(
    "values",
    [
        noise(63),
        np.ones(63),
        np.sin(np.arange(63) * np.pi / 4),
        np.arange(63) % 2,
        np.arange(63) == 31,
        np.arange(63) == 62,
        np.arange(63) == 0,
        np.arange(63) % 20 == 0,
        np.arange(63) > 40,
    ],
)
def test_leading_vectors_are_right_even_where_eigenvalues_tie_or_vanish(values):
    matrix = hankel(values[:32], values[31:]).astype(float)
    matrix /= np.linalg.norm(matrix)
    vectors = leading(np.empty(WIDTH * 1000, np.float32), matrix[np.tril_indices(32)], 32, 3)
    singular = np.linalg.svd(matrix, compute_uv=False)[:3]
    np.testing.assert_allclose(vectors @ vectors.T, np.diag(singular > 1e-3), atol=1e-4)
    np.testing.assert_allclose(vectors @ matrix @ matrix, singular[:, None] ** 2 * vectors, atol=1e-4)


def test_no_parameter_or_kind_of_input_compiles_a_second_kernel():
    frozen = eventful()
    frozen.flags.writeable = False
    for kind in DETECTORS.values():
        lowest = {name: getattr(rule, "low", rule.default) for name, rule in kind.accepted.items()}
        for detector in (kind(), kind(**lowest)):
            for values in (frozen, frozen[::2], np.arange(5), np.float32([1, 2]), []):
                detector.update(values)
            detector.update_one(np.int8(1))
            detector.update([1, 2], ["a", "b"])
        rows = kind(variables=3)
        for values in (frozen.reshape(-1, 3), frozen.reshape(3, -1).T, np.ones((1, 3), int), []):
            rows.update(values)
        rows.update([[1, 2, 3], [4, 5, 6]], ["a", "b"])
        for form in (kind, type(rows)):
            assert len(sys.modules[form.__module__]._scan.signatures) == 1
    assert len(sys.modules["henka.online.standardise"].standardise.signatures) == 1


def test_a_cpu_without_wide_vectors_gives_nearly_the_same_scores():
    script = """
import json, sys
from henka.online import DETECTORS
x = json.load(sys.stdin)
for kind in (kind for kind in DETECTORS.values() if kind.by_default):
    scores, singly = kind().update(x).tolist(), kind()
    assert str(scores) == str([singly.update_one(value) for value in x])
    print(json.dumps(scores))
"""
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    x = json.dumps(eventful().tolist())
    lines = subprocess.check_output([sys.executable, "-c", script], input=x, env=generic, text=True).splitlines()
    for kind, line in zip((Mixture, Cusum, Sst, DensityRatio), lines, strict=True):
        np.testing.assert_allclose(json.loads(line), kind().update(eventful()), atol=1e-3)
