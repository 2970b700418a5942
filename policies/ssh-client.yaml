# What ssh and ssh-keygen read: settings, known hosts and public keys. Private keys stay hidden.
# Extend it with `ssh:` to say what your keys may be used for.
version: 1
without: [hide ~/.ssh]

files:
  read:
    - {path: ~/.ssh/config, type: file}
    - {path: ~/.ssh/known_hosts, type: file}
    - {path: ~/.ssh/allowed_signers, type: file}
    - {path: ~/.ssh/*.pub, type: file}
    - ~/.ssh/config.d
  protect: [~/.ssh]
  hide:
    - path: ~/.ssh
      except:
        - ~/.ssh/config
        - ~/.ssh/config.d
        - ~/.ssh/known_hosts
        - ~/.ssh/allowed_signers
        - ~/.ssh/*.pub

# ssh looks for key files even when the agent has the key.
quiet: [~/.ssh/id_*, ~/.ssh/known_hosts*]
