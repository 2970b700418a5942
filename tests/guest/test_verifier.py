"""The programs leave room for other verifiers, and a kernel that will not do is told why."""

from pathlib import Path

import pytest

from harness import btf
from harness.daemon import LOAD_TIME
from harness.system import as_root, run

INSTRUCTION_LIMIT = 1_000_000


@pytest.mark.slow
def test_each_program_stays_under_half_of_the_verifier_s_limit():
    lines = as_root("cgfenced", "--verifier-statistics", timeout=180).splitlines()
    work = {name: int(count) for name, count in map(str.split, lines)}
    assert work["guard_open"] > 0
    assert {name for name, count in work.items() if count >= INSTRUCTION_LIMIT / 2} == set()


@pytest.mark.parametrize("name, words", [
    ("bpf_lsm_inode_rename", "hook inode_rename is missing, so cgfence could not enforce the "
                             "rules on files"),
    ("dfl_cgrp", "field css_set.dfl_cgrp is missing or of another type, so cgfence could not keep "
                 "every descendant confined")], ids=["hook", "field"])
def test_what_a_kernel_lacks_is_named(name, words):
    with btf.renamed({name: name.upper()}):
        check = run("cgfenced", "--check", user="root", timeout=LOAD_TIME)
    assert check.returncode == 1 and words in check.stderr


@pytest.mark.slow
def test_a_refusal_is_one_sentence_and_a_log():
    """With these two swapped, a program asks for a function that the verifier knows is no hook."""
    with btf.renamed({"bpf_lsm_bpf": "vfs_getattr", "vfs_getattr": "bpf_lsm_bpf"}):
        check = run("cgfenced", "--check", user="root", timeout=LOAD_TIME)
    sentence, = check.stderr.splitlines()
    assert check.returncode == 1 and ". " not in sentence
    log = Path(sentence.split()[-1])
    assert "guard_bpf" in log.read_text() and "PROG LOAD LOG" in log.read_text()
    assert log.stat().st_mode & 0o077 == 0
