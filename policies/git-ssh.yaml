# Git over SSH to this repository's remotes, with the keys in your ssh-agent. The sandbox gets an
# agent of its own, which logs in nowhere else.
version: 1
extends: [ssh-client]

network:
  allow:
    - {host: "${git_ssh_remotes}", private: true}

ssh:
  login:
    - host: ${git_ssh_remotes}
      group: ["${env:SSH_AUTH_SOCK}", "socket ${env:SSH_AUTH_SOCK}"]
