"""The example playbook, on a machine without cgfence."""

from pathlib import Path

import pytest

from harness.system import run, wait_until

from machine import PREPARED, SLOW, is_confining, journal, shorten_package_records

PLAYBOOK = Path(__file__).parents[2] / "examples/ansible/cgfence.yml"


@pytest.fixture(scope="session", autouse=True)
def installed():
    shorten_package_records()


def test_it_installs_and_configures(workspace):
    result = run("ansible-playbook", "--inventory=localhost,", "--connection=local",
                 f"--extra-vars=package={PREPARED}/first.deb", PLAYBOOK,
                 user="root", timeout=4 * SLOW,
                 env={"ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3", "ANSIBLE_PIPELINING": "1"})
    assert result.returncode == 0, result.stdout + result.stderr
    assert is_confining()
    wait_until(lambda: any(each["type"] == "denial" for each in journal()), "the example's sink")
