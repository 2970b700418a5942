# Claude Code. Its logins and history last; nothing that a later start would run can be changed.
# That includes ~/.claude.json, which can name MCP servers.
version: 1

files:
  read:
    - ${agent_files}
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}
    - ${env:CLAUDE_CONFIG_DIR:-~}/.claude.json
    - ~/.config/anthropic
    - {path: "${workspace_parents}/CLAUDE.md", type: file}
    - {path: "${workspace_parents}/CLAUDE.local.md", type: file}
    - {path: "${workspace_parents}/AGENTS.md", type: file}
    # The names only: it lists each folder above the workspace to find its instructions.
    - {path: "${workspace_parents}", except: ["${workspace_parents}/*"]}
    - {path: "${workspace_parents}/.mcp.json", type: file}
    # Named one by one, as each may be a link into a folder of dotfiles.
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/settings.json
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/CLAUDE.md
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/agents
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/commands
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/hooks
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/rules
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/skills

  write:
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}
      except: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/*
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/.credentials.json*
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/history.jsonl
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/*.lock
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}.lock
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/debug
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/file-history
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/paste-cache
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/plans
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/projects
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/rm-guard
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/session-env
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/sessions
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/shell-snapshots
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/tasks
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/telemetry
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/todos

  protect:
    - path: ${env:CLAUDE_CONFIG_DIR:-~}/.claude.json
      reason: &later A later start of Claude Code would run what it names.
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/.config.json", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/settings.json", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/agents", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/commands", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/hooks", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/plugins", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/skills", reason: *later}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/session-env/*/*", reason: *later}

network:
  allow: [api.anthropic.com, console.anthropic.com, platform.claude.com, claude.ai]

env:
  keep: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
  set:
    DISABLE_AUTOUPDATER: "1"
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"

quiet:
  - ${env:CLAUDE_CONFIG_DIR:-~}/.claude.json*
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/backups
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/plugins
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/.last-cleanup
  - ~/.cache/claude*
  - ~/.config/git/ignore
  - /tmp/cc-socks-${uid}
  - /tmp/cc-daemon-${uid}
