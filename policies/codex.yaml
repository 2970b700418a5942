# Codex. Its logins and history last; nothing that a later start would run can be changed.
version: 1

files:
  read:
    - ${agent_files}
    - ${agent_links}
    - ~/.agents/skills
    # Its read-only sandbox looks here. That is no right to connect to the sockets in it.
    - /tmp/codex-daemon-${uid}
    - {path: "${workspace_parents}/AGENTS.md", type: file}
    - {path: "${workspace_parents}/AGENTS.override.md", type: file}
    - {path: "${workspace_parents}/CLAUDE.md", type: file}
    # The names only: it lists each folder above the workspace to find its instructions.
    - {path: "${workspace_parents}", except: ["${workspace_parents}/*"]}
    # Of its own folder only these, since a name that is not listed may be a token's.
    - path: ${env:CODEX_HOME:-~/.codex}
      except: ${env:CODEX_HOME:-~/.codex}/*
    - {path: "${env:CODEX_HOME:-~/.codex}/config.toml", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/*.config.toml", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/managed_config.toml", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/environments.toml", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/hooks.json", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/models_cache.json", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/AGENTS.md", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/AGENTS.override.md", type: file}
    - {path: "${env:CODEX_HOME:-~/.codex}/*.md", type: file}
    - ${env:CODEX_HOME:-~/.codex}/.tmp/plugins*
    - ${env:CODEX_HOME:-~/.codex}/agents
    - ${env:CODEX_HOME:-~/.codex}/hooks
    - ${env:CODEX_HOME:-~/.codex}/memories
    - ${env:CODEX_HOME:-~/.codex}/packages
    - ${env:CODEX_HOME:-~/.codex}/plugins
    - ${env:CODEX_HOME:-~/.codex}/prompts
    - ${env:CODEX_HOME:-~/.codex}/rules
    - ${env:CODEX_HOME:-~/.codex}/skills
    - ${env:CODEX_HOME:-~/.codex}/themes

  write:
    - ${state}/agents/codex
    - path: ${env:CODEX_HOME:-~/.codex}
      except: ${env:CODEX_HOME:-~/.codex}/*
    - ${env:CODEX_HOME:-~/.codex}/auth.json
    - ${env:CODEX_HOME:-~/.codex}/auth.lock
    - ${env:CODEX_HOME:-~/.codex}/auth.json.lock
    - ${env:CODEX_HOME:-~/.codex}/.auth-*
    - ${env:CODEX_HOME:-~/.codex}/history.jsonl
    - ${env:CODEX_HOME:-~/.codex}/session_index.jsonl
    - ${env:CODEX_HOME:-~/.codex}/installation_id
    - ${env:CODEX_HOME:-~/.codex}/version.json
    - ${env:CODEX_HOME:-~/.codex}/.sandbox_migration
    - ${env:CODEX_HOME:-~/.codex}/sandboxed
    # These four count only without the group codex-databases.
    - ${env:CODEX_HOME:-~/.codex}/*.sqlite
    - ${env:CODEX_HOME:-~/.codex}/*.sqlite-wal
    - ${env:CODEX_HOME:-~/.codex}/*.sqlite-shm
    - ${env:CODEX_HOME:-~/.codex}/*.sqlite-journal
    - ${env:CODEX_HOME:-~/.codex}/.tmp?*
    - ${env:CODEX_HOME:-~/.codex}/archived_sessions
    - ${env:CODEX_HOME:-~/.codex}/log
    - ${env:CODEX_HOME:-~/.codex}/sessions
    - ${env:CODEX_HOME:-~/.codex}/shell_snapshots
    - ${env:CODEX_HOME:-~/.codex}/thread-writer-locks
    - ${env:CODEX_HOME:-~/.codex}/tmp

  protect:
    - path: ${env:CODEX_HOME:-~/.codex}/config.toml
      reason: &later A later start of Codex would run what it names.
    - {path: "${env:CODEX_HOME:-~/.codex}/.env", reason: *later}
    - {path: "${env:CODEX_HOME:-~/.codex}/environments.toml", reason: *later}
    - {path: "${env:CODEX_HOME:-~/.codex}/hooks.json", reason: *later}
    - {path: "${env:CODEX_HOME:-~/.codex}/packages", reason: *later}
    - {path: "${env:CODEX_HOME:-~/.codex}/rules", reason: *later}
    - {path: "${env:CODEX_HOME:-~/.codex}/skills", reason: *later}
    - path: ${env:CODEX_HOME:-~/.codex}
      type: special
      group: agent-links
      except:
        - ${env:CODEX_HOME:-~/.codex}/tmp/arg0*/*/*
        - ${env:CODEX_HOME:-~/.codex}/worktrees/*/*/*
      reason: A later start of Codex would read or write wherever a link leads.
    - {path: "${agent_links}", group: agent-linked, reason: *later}
    # With stand-ins for its login it works here, among links to your folder.
    - path: ${state}/agents/codex/*
      all_but: [auth.*, .auth-*, .sandbox_migration, ".tmp?*", shell_snapshots, tmp, version.json]
      group: codex-folder
      reason: *later

  deny:
    - path: ${env:CODEX_HOME:-~/.codex}/**/.env
      type: file
      group: agent-dotenv
      except: ${env:CODEX_HOME:-~/.codex}/worktrees # which have the workspace's rules
      reason: It usually holds secrets.
    - {path: "${agent_links}/**/.env", type: file, group: agent-dotenv, reason: It usually holds secrets.}
    - path: ${env:CODEX_HOME:-~/.codex}/*.sqlite*
      group: codex-databases
      reason: They hold the memories and queued messages of every project.

network:
  allow: [api.openai.com, auth.openai.com, chatgpt.com]

secrets: [codex-login]

env:
  keep: [OPENAI_API_KEY, CODEX_API_KEY]
  set:
    CODEX_SQLITE_HOME: ${env:CODEX_HOME:-~/.codex}/sandboxed

quiet:
  - ab.chatgpt.com
  - github.com
  - api.github.com
  - ~/.netrc
  - ${env:CODEX_HOME:-~/.codex}/.credentials.json
  - ${env:CODEX_HOME:-~/.codex}/.env
  - ${env:CODEX_HOME:-~/.codex}/.tmp
  - ${env:CODEX_HOME:-~/.codex}/skills
  - ${env:CODEX_HOME:-~/.codex}/models_cache.json
  - ${state}/agents/codex/.tmp
  - ${state}/agents/codex/skills
  - ${state}/agents/codex/models_cache.json
