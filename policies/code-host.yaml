# Git over HTTPS and gh, for this repository's remotes, with your existing login. The sandbox holds
# only a stand-in for the token.
version: 1

code_host: [read, push, pull-requests]

env:
  set:
    GH_CONFIG_DIR: ${state}/gh
    GH_NO_UPDATE_NOTIFIER: "1"
    GH_TELEMETRY: "false"
