"""test_git_days.py with a newer git, in both formats of refs. `make test-new-git` runs this."""

import pytest

from harness.git_days import live_a_day
from harness.new_git import NEW_GIT


@pytest.mark.parametrize("refs, seed", [("files", 2001), ("files", 2002), ("reftable", 3001),
                                        ("reftable", 3002)])
def test_inside_is_as_outside(refs, seed, home, cleanup):
    live_a_day(seed, 50, home, cleanup, NEW_GIT["env"] | {"GIT_DEFAULT_REF_FORMAT": refs})
