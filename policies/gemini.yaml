# Gemini CLI. Its login and history last; nothing that a later start would run can be changed.
version: 1

files:
  read:
    - ${agent_files}
    - ${agent_links}
    - ~/.agents/skills
    - {path: "${workspace_parents}/GEMINI.md", type: file}
    - {path: "${workspace_parents}/AGENTS.md", type: file}
    - {path: "${workspace_parents}/CLAUDE.md", type: file}
    # Of its own folder only these, since a name that is not listed may be a token's.
    - {path: ~/.gemini, except: ~/.gemini/*}
    - {path: ~/.gemini/settings.json, type: file}
    - {path: ~/.gemini/keybindings.json, type: file}
    - {path: ~/.gemini/state.json, type: file}
    - {path: ~/.gemini/theme.json, type: file}
    - {path: ~/.gemini/trustedFolders.json, type: file}
    - {path: ~/.gemini/trusted_hooks.json, type: file}
    - {path: ~/.gemini/policy_integrity.json, type: file}
    - {path: ~/.gemini/mcp-server-enablement.json, type: file}
    - {path: ~/.gemini/gemini-credentials.json, type: file}
    - {path: ~/.gemini/GEMINI.md, type: file}
    - {path: ~/.gemini/*.md, type: file}
    - ~/.gemini/acknowledgments
    - ~/.gemini/agents
    - ~/.gemini/commands
    - ~/.gemini/extensions
    - ~/.gemini/hooks
    - ~/.gemini/policies
    - ~/.gemini/skills

  write:
    - {path: ~/.gemini, except: ~/.gemini/*}
    - ${state}/agents/gemini
    - ~/.gemini/oauth_creds.json
    - ~/.gemini/.oauth_creds.json.*.tmp
    - ~/.gemini/google_accounts.json
    - ~/.gemini/installation_id
    - ~/.gemini/projects.json*
    - ~/.gemini/history
    - ~/.gemini/tmp

  protect:
    - path: ~/.gemini/settings.json
      reason: &later A later start of Gemini CLI would run what it names.
    - {path: ~/.gemini/.env, reason: *later}
    - {path: ~/.gemini/commands, reason: *later}
    - {path: ~/.gemini/extensions, reason: *later}
    - {path: ~/.gemini/tmp/bin, reason: *later}
    - path: ~/.gemini/history/*/*
      except: ~/.gemini/history/*/.project_root
      group: gemini-memory
      reason: Gemini CLI runs git in the checkpoints that are kept there.
    # This project's too: which folder is whose is said by files that the sandbox has to write.
    - path: ~/.gemini/tmp/*/memory
      group: gemini-memory
      reason: A later start of Gemini CLI, in any project, could take it as instructions.
    - path: ~/.gemini
      type: special
      group: agent-links
      reason: A later start of Gemini CLI would read or write wherever a link leads.
    - {path: "${agent_links}", group: agent-linked, reason: *later}

  deny:
    - {path: ~/.gemini/**/.env, type: file, group: agent-dotenv, reason: It usually holds secrets.}
    - {path: "${agent_links}/**/.env", type: file, group: agent-dotenv, reason: It usually holds secrets.}

network:
  allow: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com]

env:
  keep: [GEMINI_API_KEY, GOOGLE_API_KEY]
  set:
    # Its own sandbox is a container, and the container engine is out of reach.
    GEMINI_SANDBOX: "false"
    # A copy of yours, so that trust given in a sandbox counts only there.
    GEMINI_CLI_TRUSTED_FOLDERS_PATH: ${state}/agents/gemini/trustedFolders.json

quiet: [play.googleapis.com, www.googleapis.com, ~/.gemini/.env, ~/.gemini/*-oauth-tokens.json]
