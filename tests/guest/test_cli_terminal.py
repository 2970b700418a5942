"""`run` and `watch` under an interactive shell, in tmux."""

import subprocess

import pytest

from harness.system import PATIENCE, cgfence_json, make_file, make_link, spawn, wait_until
from harness.terminal import Terminal


@pytest.fixture
def terminal(workspace, cleanup):
    started = Terminal(workspace)
    cleanup.callback(started.tmux, "kill-session")
    return started


def test_suspend_resume_and_interrupt(terminal, workspace):
    make_file(workspace / "job", "trap 'echo int-$((n += 1))' INT; echo ready\n"
              'until [ "$line" = end ]; do read -r line && echo "got-$line"; done; exit 5\n')
    terminal.enter("cgfence run sh job")
    terminal.expect("ready")
    terminal.keys("C-z")
    terminal.expect("Stopped")
    terminal.enter("bg; wait %1; jobs -l")
    terminal.expect("Stopped (tty input)")
    terminal.enter("fg; echo status-$?")
    terminal.enter("one")
    terminal.expect("got-one")
    terminal.keys("C-c")
    terminal.expect("int-1")
    terminal.enter("end")
    terminal.expect("status-5")
    assert "int-2" not in terminal.screen()

    terminal.enter("for i in 1 2; do cgfence run sh -c 'echo round-$0; exec cat' $i; done")
    terminal.expect("round-1")
    terminal.keys("C-c")
    terminal.enter("echo status-$?")
    terminal.expect("status-130")
    assert "round-2" not in terminal.screen()


def test_command_that_makes_its_own_group_keeps_the_terminal(terminal):
    terminal.enter("cgfence run timeout 600 sed s/in/out/")
    terminal.enter("in-1")
    terminal.expect("out-1")
    terminal.keys("C-z")
    terminal.expect("Stopped")
    terminal.enter("fg")
    terminal.enter("in-2")
    terminal.expect("out-2")


def test_interactive_shell_inside(terminal):
    terminal.enter("sh -c 'cgfence run env PS1=inner: bash --norc; read -r x; echo after-$x'")
    terminal.expect_prompt("inner:")
    terminal.enter("(sleep 1; cat .env 2>&-) &")
    terminal.keys("echo half")
    terminal.expect("Blocked")
    terminal.expect_prompt("\ninner:echo half")
    terminal.enter("-$((1 + 1)); cat")
    terminal.expect("half-2")
    terminal.keys("C-z")
    terminal.expect("Stopped")
    terminal.expect_prompt("inner:")
    assert terminal.screen().count("Blocked") == 1
    # Killed, the shell cannot hand the terminal back.
    terminal.enter("kill -9 $$")
    wait_until(lambda: not cgfence_json("ps"), "the sandbox to end")
    terminal.enter("wards")
    terminal.expect("after-wards")


def test_shell_inside_can_suspend_itself(terminal):
    terminal.enter("cgfence run env HISTFILE= PS1=inner: bash --norc")
    terminal.expect_prompt("inner:")
    terminal.enter("suspend")
    terminal.expect("Stopped")
    terminal.enter("fg")
    terminal.expect_prompt("inner:")
    terminal.enter("exit 6")
    terminal.expect_prompt("outer$")
    terminal.enter("echo status-$?")
    terminal.expect("status-6")
    assert "Blocked" not in terminal.screen()


def test_full_screen_program_is_not_written_over(terminal, workspace, events):
    make_file(workspace / "draw", "stty raw; cat .env 2>&-; sleep 1; echo drawn\n"
              "head -c 1 >/dev/null; stty sane; read -r line\n")
    terminal.enter("cgfence run sh draw")
    events.wait_for(type="denial", target=workspace / ".env")
    terminal.expect("drawn")
    assert "Blocked" not in terminal.screen()
    terminal.keys("q")
    terminal.expect("Blocked")
    assert cgfence_json("ps")


def test_hang_up_reaches_the_command(terminal, workspace):
    make_file(workspace / "job", "trap 'touch hung-up; exit' HUP; echo ready; sleep 600 & wait\n")
    terminal.tmux("new-window", "-c", workspace, "exec cgfence run sh job")
    terminal.expect("ready")
    terminal.tmux("kill-window")
    wait_until((workspace / "hung-up").exists, "the trap")


def test_colour_only_on_a_terminal(terminal):
    terminal.enter("NO_COLOR=1 cgfence status; cgfence status | cat; cgfence status; echo done-$?")
    terminal.expect("done-0")
    lines = terminal.tmux("capture-pane", "-p", "-e").splitlines()
    assert ["\033[32m" in line for line in lines if "Enforcing" in line] == [False, False, True]


def test_watch_decides_with_one_key(terminal, box, home):
    files = {key: make_file(home / f"file-{key}") for key in "mtan"}
    assert box.read(files["m"]) == "EACCES"
    terminal.enter("cgfence watch; echo left-$?")
    for key, answer in zip("mtan", ("10 minutes.", "this task.", "later runs", "Refused.")):
        assert box.read(files[key]) == "EACCES"
        terminal.expect(f"Let {box.name} read ~/file-{key}?")
        terminal.keys(key)
        terminal.expect(answer)
        assert box.read(files[key]) == ("EACCES" if key == "n" else "OK")
    grants = cgfence_json("show", box.name)[0]["grants"]
    assert [grant["expires"] is not None for grant in grants] == [True, False, False]
    assert "file-a" in (home / ".config/cgfence/always.json").read_text()
    terminal.keys("q")
    terminal.enter("")
    terminal.expect("left-0")


def test_watch_shows_where_a_path_really_leads(terminal, box, home):
    terminal.enter("cgfence watch")
    assert box.read(make_file(home / "swapped")) == "EACCES"
    terminal.expect("read ~/swapped?")
    (home / "swapped").unlink()
    make_link(home / "swapped", "elsewhere/notes", "root")
    terminal.keys("t")
    terminal.expect("read ~/elsewhere/notes?")
    assert box.read(home / "elsewhere/notes") == "EACCES"


def test_watch_answers_requests(terminal, workspace, cleanup):
    make_link(workspace / "link", "../elsewhere")
    script = """cgfence request --host 192.0.2.4:22 --reason "$(printf 'a\\033[2Jb')"; echo $?
        cgfence request --read link --reason docs; echo $?"""
    process = spawn("cgfence", "run", "-q", "--name", "asker", "sh", "-c", script, cwd=workspace,
                    stdout=subprocess.PIPE, text=True)
    cleanup.callback(process.kill)
    terminal.enter("cgfence watch")
    terminal.expect("Let asker reach 192.0.2.4:22?")
    assert "a\\x1b[2Jb" in terminal.screen()
    terminal.keys("n")
    terminal.expect("Let asker read ~/elsewhere?")
    terminal.keys("t")
    lines = process.communicate(timeout=PATIENCE)[0].splitlines()
    assert [line.split(".")[0] for line in lines] == ["Refused", "1", "Granted", "0"]
