# Go. `cgfence init` adds your module proxy.
version: 1

files:
  read:
    - ~/sdk/go*
    - {path: ~/.config/go/env, type: file}
    - ${env:GOPATH:-~/go}/bin
    - {path: "${workspace_parents}/go.mod", type: file}
    - {path: "${workspace_parents}/go.work", type: file}
  write:
    - {path: ~/.cache, except: ~/.cache/*}
    - path: ${env:GOPATH:-~/go}
      except: ${env:GOPATH:-~/go}/*
    - ${env:GOPATH:-~/go}/pkg
    - ${env:GOCACHE:-~/.cache/go-build}
  protect:
    - ${env:GOPATH:-~/go}/bin
    - ~/.config/go/env

quiet: [~/.netrc, ~/.config/go/telemetry]
