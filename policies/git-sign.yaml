# Signed commits, tags and pushes, with the keys in your ssh-agent or with GnuPG's. The signing is
# done outside the sandbox, and the keys serve for nothing else.
version: 1
extends: [ssh-client]

files:
  hide: ["${env:GNUPGHOME:-~/.gnupg}"]

ssh:
  sign: [git]

gpg:
  sign: [commit, tag, push]
