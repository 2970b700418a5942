"""The git that `make test-new-git` installs: pass **NEW_GIT to run() or cgfence()."""

import os

PREFIX = "/usr/local/new-git"
NEW_GIT = {"env": {"PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
                   "GIT_EXEC_PATH": f"{PREFIX}/libexec/git-core",
                   "GIT_TEMPLATE_DIR": "/usr/share/git-core/templates",
                   "GIT_CONFIG_SYSTEM": "/etc/gitconfig"}}
