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


@pytest.fixture
def rotate(job, sign):
    """rotate(text, by, machine's keys, last bundle) opens a bundle that all of `by` have signed."""
    def start(text, by, keys, last=None):
        return job("cgfence-ceiling", op="open", bundle=text, keys=[each.public for each in keys],
                   signature="".join(sign(text, by=each) for each in by),
                   **{"signers": last["bundle"]["signers"]} if last else {})
    return start


def test_a_bundle_hands_over_to_a_new_key(rotate, key, folder):
    new = Key(folder, "new")
    handover = bundle(2, keys=[new.public])
    assert "does not list" in rotate(handover, [new], [key])["error"]
    assert "none of its own `keys`" in rotate(handover, [key], [key])["error"]
    assert rotate(handover, [new, key], [key])["ok"]
    second = rotate(handover, [key, new], [key])
    third = rotate(bundle(3), [new], [key], second)
    for last in second, third:
        assert rotate(bundle(4), [new], [key], last)["ok"]
        assert "an earlier bundle's `keys`" in rotate(bundle(4), [key], [key], last)["error"]


def test_new_keys_in_the_settings_end_those_of_a_bundle(rotate, key, folder):
    thief, own = Key(folder, "thief"), Key(folder, "own")
    stolen = rotate(bundle(2, keys=[thief.public]), [key, thief], [key])
    assert not rotate(bundle(3), [thief], [own], stolen)["ok"]
    assert rotate(bundle(3), [own], [own], stolen)["bundle"] == {"serial": 3}


@pytest.mark.parametrize("given, meant", [
    ("2031-03-31", "2031-03-31T23:59:59.000000Z"),
    ("2031-03-31T12:00:00Z", "2031-03-31T12:00:00.000000Z"),
    *((bad, None) for bad in ["2031-02-30", "31.3.2031", "2031-03-31T12:00:00+02:00", "", "soon"])])
def test_when_a_bundle_expires(unpack, sign, given, meant):
    text = bundle(1, expires=given)
    opened = unpack(text, sign(text))
    assert opened["bundle"]["expires"] == meant if meant else "write `expires`" in opened["error"]


@pytest.mark.parametrize("keys, cause", [([], "list one"), (["RWnot"], "not a public key")])
def test_keys_that_could_sign_nothing_are_refused(unpack, sign, keys, cause):
    assert cause in unpack(bundle(1, keys=keys), sign(bundle(1, keys=keys)))["error"]
