"""The fuzz targets, on their seeds cut short at every byte. `python -m fuzz` runs them for real."""

import numpy as np
import pytest

from fuzz.targets import TARGETS, check
from fuzz.twins import checked_kernels
from henka_service.ingest import line_scanner


@pytest.mark.parametrize(("decode", "seeds"), TARGETS.values(), ids=TARGETS)
def test_a_body_cut_short_gives_sound_batches_or_a_refusal(decode, seeds):
    assert sum(check(decode, seed) for seed in seeds) >= len(seeds) - 1
    with checked_kernels():
        for seed in seeds:
            for end in range(len(seed) + 1):
                check(decode, seed[:end])


def test_a_read_past_the_end_is_seen():
    with checked_kernels(), pytest.raises(IndexError):
        line_scanner._scan(np.frombuffer(b"no closing newline", np.uint8), np.zeros((2, 7), np.int64))
