"""Owned objects are charged to the outermost sandbox, to its user and to the machine."""

import os

import pytest

from harness.loads import remove_from_tmp
from harness.maps import FIRST_USER_ACCOUNT, MACHINE_ACCOUNT, owning, read_accounts
from harness.nested import start_child
from harness.probe import OK
from harness.system import wait_until

RESERVED = 32
MADE = RESERVED + 8


def make_files(probe, cleanup):
    cleanup.callback(remove_from_tmp, f"{probe.name}-")
    assert {probe.create(f"/tmp/{probe.name}-{number}") for number in range(MADE)} == {OK}


def charged_accounts():
    """The indexes of the accounts of the one sandbox that has made its files."""
    accounts = read_accounts()
    slot, = [slot for slot in range(FIRST_USER_ACCOUNT) if accounts[slot].owned >= MADE]
    return {"sandbox": slot, "user": FIRST_USER_ACCOUNT + accounts[slot].user,
            "machine": MACHINE_ACCOUNT}


def attempts(probe, name):
    return [probe.create(f"/tmp/{name}"), probe.open("/tmp", os.O_TMPFILE | os.O_RDWR),
            probe.open("/dev/ptmx", os.O_RDWR | os.O_NOCTTY)]


@pytest.mark.parametrize("account, limit, words", [
    ("sandbox", 32768, "the sandbox owns too many"),
    ("user", 40960, "this user's sandboxes own too many"),
    ("machine", 98304, "this machine's sandboxes own too many")])
def test_running_out_is_reported_as_what_it_is(account, limit, words, sandbox, cleanup, workspace):
    parent, modest = sandbox(), sandbox()
    child = start_child(cleanup, parent, workspace)
    make_files(parent, cleanup)
    with owning(charged_accounts()[account], limit):
        assert attempts(child, f"{parent.name}-child") == ["EACCES"] * 3
        assert child.create("new") == OK
        assert attempts(modest, f"{parent.name}-modest") == [OK] * 3
    assert attempts(child, f"{parent.name}-child") == [OK] * 3
    denials = child.finish()
    assert len(denials) == 3 and all(words in denial["message"] for denial in denials), denials


def test_what_a_sandbox_held_is_given_back(box, cleanup, workspace):
    child = start_child(cleanup, box, workspace)
    make_files(child, cleanup)
    charged = charged_accounts().values()
    assert child.read(".env") == "EACCES"
    child.finish()
    assert box.read(f"/tmp/{child.name}-0") == OK
    assert all(read_accounts()[index].owned >= MADE for index in charged)
    box.finish()

    def is_given_back():
        accounts = read_accounts()
        return all(accounts[index].owned <= 0 and accounts[index].queued_denials == 0
                   for index in charged)

    wait_until(is_given_back, "the accounts to be empty")
