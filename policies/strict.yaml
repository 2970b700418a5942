# `base` without its allowances. `git init`, `git clone` and `git worktree add` fail in the workspace.
version: 1

files:
  deny:
    - {path: "**/.env", reason: &dotenv It usually holds secrets.}
    - {path: "**/.env.*", unless_committed: true, reason: *dotenv}
  protect:
    - path: "**/.git"
      type: file
      reason: &git Git would run what it names, outside the sandbox.
    - {path: "**/.git/config", reason: *git}
    - {path: "**/.git/config.worktree", reason: *git}
    - {path: "**/.git/hooks", reason: *git}
    - {path: "**/.git/commondir", reason: *git}
    - {path: "**/.git/worktrees/*/commondir", reason: *git}
    - {path: "**/.git/worktrees/*/config.worktree", reason: *git}
    - {path: "**/.git/modules/**/config", reason: *git}
    - {path: "**/.git/modules/**/hooks", reason: *git}
    - {path: "**/.git/modules/**/commondir", reason: *git}
