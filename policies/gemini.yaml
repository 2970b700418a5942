# Gemini CLI. Not tested with the real program.
version: 1

files:
  read:
    - ${agent_files}
    - ~/.gemini
    - ~/.gemini/settings.json
    - ~/.gemini/GEMINI.md
    - {path: "${workspace_parents}/GEMINI.md", type: file}
    - {path: "${workspace_parents}/AGENTS.md", type: file}
    - {path: "${workspace_parents}/CLAUDE.md", type: file}

  write:
    - {path: ~/.gemini, except: ~/.gemini/*}
    - ~/.gemini/oauth_creds.json
    - ~/.gemini/google_accounts.json
    - ~/.gemini/installation_id
    - ~/.gemini/tmp

  protect:
    - path: ~/.gemini/settings.json
      reason: &later A later start of Gemini CLI would run what it names.
    - {path: ~/.gemini/.env, reason: *later}
    - {path: ~/.gemini/commands, reason: *later}
    - {path: ~/.gemini/extensions, reason: *later}
    - {path: ~/.gemini/tmp/bin, reason: *later}

network:
  allow: [generativelanguage.googleapis.com, cloudcode-pa.googleapis.com, oauth2.googleapis.com]

env:
  keep: [GEMINI_API_KEY, GOOGLE_API_KEY]
  # Its own sandbox is a container, and the container engine is out of reach.
  set: {GEMINI_SANDBOX: "false"}

quiet: [play.googleapis.com]
