"""The programs leave room for the verifiers of other kernels."""

import pytest

from harness.system import as_root

INSTRUCTION_LIMIT = 1_000_000


@pytest.mark.slow
def test_each_program_stays_under_half_of_the_verifier_s_limit():
    lines = as_root("cgfenced", "--verifier-statistics", timeout=180).splitlines()
    work = {name: int(count) for name, count in map(str.split, lines)}
    assert work["guard_open"] > 0
    assert {name for name, count in work.items() if count >= INSTRUCTION_LIMIT / 2} == set()
