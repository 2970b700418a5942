# Claude Code. Its logins and history last; nothing that a later start would run can be changed.
# It works in a folder of the project's state, which `run` fills with links to your settings and
# with copies of what it has to write, such as ~/.claude.json.
version: 1

files:
  read:
    - ${agent_files}
    - ${agent_links}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~}/.claude.json", type: file}
    - ~/.config/anthropic
    - {path: "${workspace_parents}/CLAUDE.md", type: file}
    - {path: "${workspace_parents}/CLAUDE.local.md", type: file}
    - {path: "${workspace_parents}/AGENTS.md", type: file}
    # The names only: it lists each folder above the workspace to find its instructions.
    - {path: "${workspace_parents}", except: ["${workspace_parents}/*"]}
    - {path: "${workspace_parents}/.mcp.json", type: file}
    # Of its own folder only these, since a name that is not listed may be a token's.
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}
      except: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/*
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/.config.json", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/settings.json", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/settings.local.json", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/keybindings.json", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/remote-settings.json", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/policy-limits.json*", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/stats-cache.json", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/CLAUDE.md", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/AGENTS.md", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/*.md", type: file}
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/statusline*", type: file}
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/agent-memory
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/agents
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/cache
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/commands
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/dev-mods
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/hooks
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/output-styles
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/plugins
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/rules
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/scripts
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/skills
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/state
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/themes
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/workflows

  write:
    - ${state}/agents/claude
    - ${state}/agents/claude.lock
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}
      except: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/*
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/.credentials.json*
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/history.jsonl
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/*.lock
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/*.lock.owner*
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}.lock
    # These, but for the projects, serve it only where it has no folder of its own.
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/debug
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/file-history
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/paste-cache
    - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/plans
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/projects
      except: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/projects/*
    - ${claude_projects}
    - ${claude_projects}--claude-worktrees-*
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
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}
      type: special
      group: agent-links
      reason: A later start of Claude Code would read or write wherever a link leads.
    - {path: "${agent_links}", group: agent-linked, reason: *later}
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/shell-snapshots
      group: claude-shared
      reason: &running An unconfined Claude Code runs what is there.
    - {path: "${env:CLAUDE_CONFIG_DIR:-~/.claude}/rm-guard", group: claude-shared, reason: *running}
    # Its own folder is an allow-list too, or one session could change the next one's settings.
    - path: ${state}/agents/claude/*
      all_but: [.claude.json*, .credentials.json*, "*.lock.owner*",
                "*.lock", ".last-*", .deep-link-*, backups, cache, debug, file-history,
                ide, image-cache, jobs, "mcp-*-cache.json*", paste-cache, plans, plugins, projects,
                rm-guard, session-env, sessions, shell-snapshots, state, stats-cache.json*,
                statsig, tasks, teams, telemetry, todos]
      group: claude-folder
      reason: *later
    - path: ${state}/agents/claude/plugins/*
      all_but: [data, store, "*.lock", ".last*"]
      group: claude-folder
      reason: *later

  deny:
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/**/.env
      type: file
      group: agent-dotenv
      reason: It usually holds secrets.
    - {path: "${agent_links}/**/.env", type: file, group: agent-dotenv, reason: It usually holds secrets.}
    - path: ${env:CLAUDE_CONFIG_DIR:-~/.claude}/sessions/*.key*
      reason: Such a key lets one session send messages to another.

network:
  allow: [api.anthropic.com, console.anthropic.com, platform.claude.com, claude.ai]

secrets: [claude-login]

env:
  keep: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
  set:
    DISABLE_AUTOUPDATER: "1"
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
    CLAUDE_CONFIG_DIR: ${state}/agents/claude
    # Unconfined sessions keep scripts in yours.
    CLAUDE_CODE_TMPDIR: ${tmp}
    # Other sessions and the browser are out of reach.
    CLAUDE_CODE_HARBOR_KITE: "0"
    CLAUDE_CODE_ENABLE_CFC: "0"

quiet:
  - ${env:CLAUDE_CONFIG_DIR:-~}/.claude.json*
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/backups
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/plugins
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/.last-cleanup
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/debug/latest
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/ide
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/sessions/*.key*
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/shell-snapshots
  - ${env:CLAUDE_CONFIG_DIR:-~/.claude}/rm-guard
  - ${state}/agents/claude/plugins
  - ${state}/agents/claude/remote-settings.json*
  - ${state}/agents/claude/policy-limits.json*
  - ~/.local/share/applications/claude-code-url-handler.desktop
  - ~/.cache/claude*
  # In a terminal it looks for a running editor, and asks GNOME about animations.
  - /proc
  - ~/.cache/dconf
  - ~/.config/dconf/user
  - /run/user/${uid}/dconf
  - ~/.config/git/ignore
  - /tmp/cc-socks-${uid}
  - /tmp/cc-daemon-${uid}
