"""An interactive bash of dev's, in tmux."""

from .system import run, wait_until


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

    def wait(self, condition, what, timeout=30):
        try:
            wait_until(lambda: condition(self.screen()), what, timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen()}") from None

    def expect(self, text, **options):
        self.wait(lambda screen: text in screen, text, **options)

    def expect_prompt(self, prompt):
        self.wait(lambda screen: screen.endswith(prompt), prompt)
