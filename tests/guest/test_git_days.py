"""Random days of everyday git give the same repository inside as outside."""

import pytest

from harness.git_days import live_a_day


@pytest.mark.soak
@pytest.mark.parametrize("first_seed", [1, 1001])
def test_inside_is_as_outside(first_seed, scale, home, cleanup):
    for seed in range(first_seed, first_seed + scale(1, 5)):
        live_a_day(seed, scale(30, 80), home, cleanup)
