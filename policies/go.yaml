# Go. `cgfence init` adds your module proxy.
version: 1

files:
  read:
    - ~/sdk/go*
    - {path: ~/.config/go/env, type: file}
    - ${env:GOPATH:-~/go}/bin
    - {path: "${workspace_parents}/go.mod", type: file}
    - {path: "${workspace_parents}/go.work", type: file}
    - path: ${env:GOMODCACHE:-${env:GOPATH:-~/go}/pkg/mod}
      # What `without` also knows the shared caches by.
      group: [~/.cache, "${env:GOPATH:-~/go}", "${env:GOPATH:-~/go}/pkg",
              "${env:GOCACHE:-~/.cache/go-build}"]
  protect:
    - ${env:GOPATH:-~/go}/bin
    - ~/.config/go/env

caches:
  - from: ${env:GOMODCACHE:-${env:GOPATH:-~/go}/pkg/mod}/cache/download
    to: go/pkg/mod/cache/download
    copy: [list, "*.ziphash", "*.info", latest]
  - {from: "${env:GOPATH:-~/go}/bin", to: go/bin}

quiet: [~/.netrc, ~/.config/go/telemetry]
