"""`cgfence run` under an interactive shell, in tmux."""

import pytest

from harness.system import cgfence_json, make_file, run, wait_until


class Terminal:
    def __init__(self, folder):
        self.tmux("new-session", "-d", "-x", 120, "-y", 40, "-c", folder,
                  "env PS1='outer$ ' bash --norc")
        self.expect_prompt("outer$")

    def tmux(self, *words):
        return run("tmux", "-f", "/dev/null", "-S", "/home/dev/tmux", *words, check=True).stdout

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.keys("-l", "--", line + "\r")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J").rstrip()

    def wait(self, condition, what):
        try:
            wait_until(lambda: condition(self.screen()), what, 30)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen()}") from None

    def expect(self, text):
        self.wait(lambda screen: text in screen, text)

    def expect_prompt(self, prompt):
        self.wait(lambda screen: screen.endswith(prompt), prompt)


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
