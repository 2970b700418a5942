"""cgfence-ceiling: signatures, and what a bundle comes to."""

import pytest
import yaml
from harness.fleet import Key, bundle


@pytest.fixture
def key(folder):
    return Key(folder, "key")


@pytest.fixture
def sign(folder, key):
    def start(text, *options, by=key):
        (folder / "bundle.yaml").write_text(text)
        return by.sign(folder / "bundle.yaml", *options).read_text()
    return start


@pytest.fixture
def unpack(job, key):
    return lambda text, signature, keys=(key,): job(
        "cgfence-ceiling", op="open", bundle=text.replace("\\", "\\\\"), signature=signature,
        keys=[each.public for each in keys])


def test_any_listed_key_will_do_and_no_other(unpack, sign, key, folder):
    other = Key(folder, "other")
    signature = sign(bundle(3), by=other)
    assert unpack(bundle(3), signature, (key, other))["bundle"] == {"serial": 3}
    assert "`bundle.keys` does not list" in unpack(bundle(3), signature)["error"]


def test_nothing_signed_can_change(unpack, sign):
    text = bundle(3)
    signature = sign(text, "-t", "release 3")
    lines, others = signature.splitlines(), sign(bundle(4)).splitlines()
    assert unpack(text, signature)["ok"] and unpack(text, signature.replace("\n", "\r\n"))["ok"]
    for changed, by in [(bundle(4), signature), (text[:-1], signature), (text + "\n", signature),
                        ("", signature), (text, signature.replace("release 3", "release 4")),
                        (text, "\n".join(lines[:2] + others[2:]))]:
        assert "does not match" in unpack(changed, by)["error"]
    for length in range(0, len(signature) - 1, 23):
        assert "cut short" in unpack(text, signature[:length])["error"]


def test_a_legacy_signature_is_refused(unpack, sign):
    assert "without -l" in unpack(bundle(1), sign(bundle(1), "-l"))["error"]


def test_policies_come_out_as_they_went_in(unpack, sign):
    text = """version: 1
serial: 9
policies:
  team:
    version: "1"
    files:
      read: &shared ["~/a b", '~/"c": #d']
      write: *shared
  empty: {version: "1", extends: []}
"""
    policies = unpack(text, sign(text))["bundle"]["policies"]
    assert {name: yaml.safe_load(policy.replace("\\\\", "\\"))
            for name, policy in policies.items()} == yaml.safe_load(text)["policies"]
