# Git over SSH through your running ssh-agent. Key files stay hidden, but the agent signs for
# whichever host can be reached. Name the host yourself, as in --host git.example.org:22.
version: 1
without: [hide ~/.ssh]

files:
  read:
    - {path: ~/.ssh/config, type: file}
    - {path: ~/.ssh/known_hosts, type: file}
    - {path: ~/.ssh/*.pub, type: file}
    - ~/.ssh/config.d
  protect: [~/.ssh]
  hide:
    - {path: ~/.ssh, except: [~/.ssh/config, ~/.ssh/config.d, ~/.ssh/known_hosts, ~/.ssh/*.pub]}

network:
  sockets: ["${env:SSH_AUTH_SOCK}"]

# ssh looks for key files even when the agent has the key.
quiet: [~/.ssh/id_*, ~/.ssh/known_hosts*]
