"""Changing the machine's own policy for the length of a test."""

from .fleet import CEILING, document
from .names import SETTINGS
from .system import cgfence, make_file


class Admin:
    def __init__(self, daemon):
        self.daemon = daemon

    def reload(self, check=True):
        return cgfence("reload", user="root", check=check, timeout=180)

    def write(self, path, content):
        if content is None:
            path.unlink(missing_ok=True)
        else:
            make_file(path.with_suffix(".new"), document(content), "root").rename(path)

    def ceiling(self, content, check=True):
        """None removes it."""
        self.write(CEILING, content)
        return self.reload(check)

    def settings(self, content, check=True):
        self.write(SETTINGS, content)
        return self.reload(check)

    def close(self):
        for path in CEILING, SETTINGS:
            self.write(path, None)
        if self.daemon.running:
            self.reload(check=False)
        else:
            self.daemon.start()
