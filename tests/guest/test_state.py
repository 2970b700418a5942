"""A lived-in home: the tools on PATH, and what a project keeps between runs."""

import os
import shutil
from pathlib import Path

from harness.probe import OK
from harness.sandbox import make_checkout, make_policy
from harness.system import cgfence, cgfence_json, make_file, make_link, run


def make_program(path, text):
    return make_file(path, f"#!/bin/sh\n{text}\n", mode=0o755)


def test_the_users_program_runs_or_fails_but_never_its_namesake(shell, home, workspace):
    make_program(home / "conda/bin/uname", "echo conda")
    make_program(home / ".local/share/uv/tools/x/bin/x", "echo tool")
    make_link(home / ".local/bin/x", home / ".local/share/uv/tools/x/bin/x")
    make_file(home / ".bashrc", ". ~/.aliases\n[ -f ~/.keys ] && . ~/.keys\n")
    make_file(home / ".aliases", "greet() { echo hello; }\n")
    make_file(home / ".keys", "export API_TOKEN=secret\n")
    path = {"PATH": f"{home}/conda/bin:{home}/.local/bin:{os.environ['PATH']}"}
    assert shell("env uname; x; bash -c '. ~/.bashrc; greet; echo $API_TOKEN' 2>&1",
                 env=path) == "conda\ntool\nhello\n\n"
    refused = cgfence("run", "--without", "${path_tools}", "--", "env", "uname", env=path,
                      cwd=workspace)
    assert (refused.returncode, refused.stdout) == (126, "")
    assert "rather than give way to their namesakes: ~/conda/bin/uname" in refused.stderr


def test_state_lasts_for_one_project_until_it_is_cleaned(shell, sandbox, home, workspace):
    other = make_checkout(home / "other")
    make_file(home / ".gitconfig", "[user]\nname = Dev\n")
    login = shell("git config user.name >~/login; echo ~/login", "--private-home").strip()
    assert shell("cat ~/login", "--private-home", "--copy") == "Dev\n"
    stranger = sandbox("--read", home, cwd=other)
    assert stranger.read(login) == "EACCES" and stranger.read(home / "elsewhere/notes") == OK
    assert cgfence("clean", cwd=other).returncode == 1
    stranger.finish()
    removed, = cgfence_json("clean", cwd=workspace)
    assert removed["project"] == str(workspace) and removed["size"] > 0
    assert not Path(login).exists()
    assert [each["project"] for each in cgfence_json("clean", "--all")] == [str(other)]


def test_a_shared_cache_serves_the_sandbox_and_stays_as_it_is(shell, home):
    for name in ("a/package", "a/index.json", "a/login"):
        make_file(home / "xdg/tool" / name, name)
    make_file(home / "xdg/models/big", "model")
    policy = make_policy({
        "files": {"read": ["~/xdg/tool", "~/xdg/models"], "deny": ["~/xdg/tool/*/login"]},
        "caches": [{"from": "~/xdg/tool", "to": "tool", "copy": "*.json"}]})
    flags, options = ("-p", policy), {"env": {"XDG_CACHE_HOME": str(home / "xdg")}}
    assert shell("""cd $XDG_CACHE_HOME; cat models/big; cd tool/a; ls; echo more >>index.json
                    echo more >>package || rm package""", *flags,
                 **options) == "modelindex.json\npackage\n"
    assert (home / "xdg/tool/a/package").read_text() == "a/package"
    assert (home / "xdg/tool/a/index.json").read_text() == "a/index.json"
    make_file(home / "xdg/tool/b/c/later", "later")
    assert shell("cat $XDG_CACHE_HOME/tool/b/c/later", *flags, **options) == "later"
    assert shell("ls $XDG_CACHE_HOME", **options) == "tool\n"


def test_a_ceiling_without_the_state_leaves_tools_a_cache(admin, shell, workspace):
    script = "touch $XDG_CACHE_HOME/x; echo $XDG_CACHE_HOME"
    writable = ["${workspace}", "${tmp}", "/dev"]
    admin.ceiling({"files": {"write": writable}})
    brief = cgfence("run", "--", "sh", "-ec", script, cwd=workspace, check=True)
    assert brief.stdout.startswith("/tmp/") and "last only for this run" in brief.stderr
    admin.ceiling({"files": {"write": [*writable, "${state}"]}})
    assert Path(shell(script).strip(), "x").exists()


def test_a_fixed_name_in_tmp_is_the_projects_until_an_outsider_uses_it(sandbox, home, cleanup):
    cleanup.callback(shutil.rmtree, "/tmp/fixed", ignore_errors=True)
    first = sandbox()
    for folder in ("/tmp/fixed", "/tmp/fixed/inner"):
        first.call("mkdir", folder, 0o755)
    first.write_text("/tmp/fixed/inner/file", "kept")
    first.finish()
    assert sandbox(cwd=make_checkout(home / "other")).read("/tmp/fixed/inner/file") == "EACCES"
    second = sandbox()
    assert second.write("/tmp/fixed/inner/file") == OK
    second.finish()
    assert Path("/tmp/fixed/inner/file").read_text() == "kept"
    make_file("/tmp/fixed/inner/ticket")
    assert sandbox().read("/tmp/fixed/inner/ticket") == "EACCES"


def test_a_grant_works_without_its_parents(sandbox, home):
    box = sandbox("--write", home / "a/b/c")
    assert box.attempt("mkdir", home / "a/b/c", 0o700) == OK
    assert box.create(home / "a/b/other") == "EACCES"
    cgfence("allow", box.name, "--write", home / "d/e/log", check=True)
    assert box.create(home / "d/e/log") == OK


def test_a_copy_never_runs_the_real_folders_code_unnoticed(shell, workspace):
    make_file(workspace / "src/answer.py", "print('old')\n")
    make_link(workspace / "absolute.py", workspace / "src/answer.py")
    run("/usr/bin/python3", "-m", "venv", "--without-pip", ".venv", cwd=workspace, check=True)
    make_file(next(workspace.glob(".venv/lib/*/site-packages")) / "app.pth", f"{workspace}/src\n")
    make_file(workspace / ".venv/bin/check", f"#!{workspace}/.venv/bin/python\nimport answer\n",
              mode=0o755)
    active = {"PATH": f"{workspace}/.venv/bin:{os.environ['PATH']}"}
    assert shell("sed -i s/old/new/ src/answer.py; check; cat absolute.py || echo refused",
                 "--copy", env=active) == "new\nrefused\n"
    assert shell("cat absolute.py", "--copy", "--read", workspace) == "print('old')\n"
