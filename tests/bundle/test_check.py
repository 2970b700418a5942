"""`cgfence check --ceiling` and `--bundle`."""

import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs/ceiling.md").read_text()


@pytest.mark.parametrize("flag, name", [("--ceiling", "ceiling.yaml"), ("--bundle", "bundle.yaml")])
def test_the_manual_s_examples_are_valid(check, flag, name):
    answer = check(flag, re.search(rf"```yaml\n(# \S*{name}\n.*?)```", MANUAL, re.S)[1])
    assert (answer["error"], answer["warnings"]) == (None, [])


@pytest.mark.parametrize("line, cause", [
    ("files: {deny: ['${env:HOME}/x']}", "cannot use ${env:}"),
    ("files: {deny: {path: '**/a', unless_committed: true}}", "cannot have `unless_committed`"),
    ("mode: audit", "always blocks"),
    ("extends: [base]", "cannot have `extends`"),
    ("env: {drop: [A]}", "cannot have `env`"),
    ("files: {dney: []}", "dney"),
])
def test_a_ceiling_s_faults_have_a_place(check, line, cause):
    error = check("--ceiling", f"version: 1\n{line}\n")["error"]
    assert error.startswith("file.yaml:2:") and cause in error


def test_a_ceiling_under_which_nothing_runs_gets_warnings(check):
    answer = check("--ceiling", "version: 1\nfiles: {read: [~/work]}\n")
    assert answer["valid"] and "list /usr" in answer["warnings"][0]


@pytest.mark.parametrize("line, cause", [
    ("require: [bash]", "would keep /bin/bash from starting"),
    ("require: ['*']", "name the agent alone"),
    ("require: [/usr/local/libexec]", "name the agent alone"),
    ("require: [bin/agent]", "names no program"),
    ("require: [" + ", ".join(f"a{n}" for n in range(101)) + "]", "more than 100"),
    ("policies: {../x: {version: 1}}", "cannot name a policy"),
    ("policies: {a: {version: 1, extends: [./b.yaml]}}", "only by name"),
    ("policies: {a: {version: 1, flies: {}}}", "flies"),
    ("ceiling:", "empty"),
    ("trial: {percent: 101}", "from 0 to 100"),
    ("trial: {require: [a]}", "add `percent"),
    ("trial: {percent: 1, policies: {}}", "cannot be on trial"),
    ("trial: {percent: 1, ceiling: {version: 1, limits: {pids: 9}}}", "cannot be audited"),
    ("celing: {}", "celing"),
])
def test_a_bundle_s_faults_have_a_place(check, line, cause):
    error = check("--bundle", f"version: 1\nserial: 1\n{line}\n")["error"]
    assert error.startswith("file.yaml:3:") and cause in error


@pytest.mark.parametrize("text", ["", "[]", "version: 1", "version: 2\nserial: 1",
                                  *(f"version: 1\nserial: {n}" for n in (0, -1, 1.5, 2**53, []))])
def test_a_bundle_needs_its_version_and_a_serial(check, text):
    assert re.search("version|serial", check("--bundle", text)["error"])


def test_a_trial_alone_is_valid_but_gets_a_warning(check):
    answer = check("--bundle", "version: 1\nserial: 2\ntrial: {percent: 5, require: [a]}\n")
    assert answer["valid"] and "only a trial" in answer["warnings"][0]
