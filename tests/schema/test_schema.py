"""The JSON Schema and the parser must take and refuse the same shapes."""

import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

SCHEMA = json.loads(Path("policies/policy.schema.json").read_text())
VALID = [path.read_text() for path in sorted(Path("policies").glob("*.yaml"))] + [
    "files: {read: a, write: null, deny: {path: b, except: c, type: file, reason: d}}",
    """files: {report: [a, {path: b, type: git}], protect: [{path: c, type: [special, file]},
{path: '**/d/*', all_but: [e, [f]], not_in: g, unless_made: true, when: h, group: [i]}]}""",
    "files: {deny: {path: '**/key.*', unless_committed: true}}",
    "{mode: audit, without: .vscode, quiet: a.example, args: [-n, 1], env: {set: {CI: 1}}}",
    "{exec: {allow: [/usr], deny: /usr/sbin}, limits: {memory: 1.5G, pids: 9, cpus: 0.5}}",
    "network: {listen: [80, 90-99], sockets: '@a', deny: {host: b.example, reason: c}}",
    """network: {allow: [{host: a.example, private: true, methods: GET, paths: /a, push: []}]}
secrets: [{env: A, hosts: a.example}]""",
    "{env: {from: .env}, gpg: {sign: tag}, ssh: {login: [a.example, {host: b.example, group: c}]}}",
]
INVALID = [
    "flies: {}", "version: 2", "mode: off", "files: [a]", "files: {read: [[a]]}",
    "files: {deny: {type: file}}", "files: {deny: {path: a, type: folder}}", "env: {set: [a]}",
    "files: {protect: {path: a, unless_made: maybe}}",
    "files: {deny: {path: a, unless_committed: maybe}}",
    "limits: {memory: lots}", "limits: {pids: 0}", "network: {listen: http}",
    "network: {deny: {host: a.example, methods: GET}}", "secrets: [{env: A}]",
    "gpg: {sign: [file]}", "ssh: {login: {group: a}}", "ssh: [a.example]", "env: {from: {a: b}}",
]


@pytest.mark.parametrize("text", VALID + INVALID, ids=lambda text: text[:30])
def test_both_agree(text, tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text(text)
    checked = subprocess.run([os.environ["CGFENCE"], "check", "--workspace", tmp_path, policy],
                             env={"HOME": str(tmp_path / "home")}, capture_output=True, text=True)
    assert checked.returncode == (0 if text in VALID else 1), checked.stderr
    assert jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text)) == (text in VALID)


def test_every_key_of_the_parser_is_in_the_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    source = "".join(path.read_text() for path in Path("userspace/lib/policy").rglob("*.c"))
    keys = set(re.findall(r'(?:\.name = |LIST_OF\()"(\w+)"', source))
    assert "protect" in keys
    assert not {key for key in keys if f'"{key}"' not in json.dumps(SCHEMA)}
