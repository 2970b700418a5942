# Cargo and rustup's toolchains. `cgfence init` adds the registries that Cargo's settings name.
version: 1

files:
  read:
    - ${env:RUSTUP_HOME:-~/.rustup}
    - ${env:CARGO_HOME:-~/.cargo}/bin
    - {path: "${env:CARGO_HOME:-~/.cargo}/env", type: file}
    - {path: "${env:CARGO_HOME:-~/.cargo}/config", type: file}
    - {path: "${env:CARGO_HOME:-~/.cargo}/config.toml", type: file}
    - {path: "${workspace_parents}/.cargo/config", type: file}
    - {path: "${workspace_parents}/.cargo/config.toml", type: file}
    - {path: "${workspace_parents}/Cargo.toml", type: file}
    - {path: "${workspace_parents}/rust-toolchain", type: file}
    - {path: "${workspace_parents}/rust-toolchain.toml", type: file}
  write:
    - path: ${env:CARGO_HOME:-~/.cargo}
      except: ${env:CARGO_HOME:-~/.cargo}/*
    - ${env:CARGO_HOME:-~/.cargo}/registry
    - ${env:CARGO_HOME:-~/.cargo}/git
    - ${env:CARGO_HOME:-~/.cargo}/.package-cache*
    - ${env:CARGO_HOME:-~/.cargo}/.global-cache*
  protect:
    - ${env:CARGO_HOME:-~/.cargo}/bin
    - ${env:CARGO_HOME:-~/.cargo}/env
    - ${env:CARGO_HOME:-~/.cargo}/config
    - ${env:CARGO_HOME:-~/.cargo}/config.toml
  hide:
    - ${env:CARGO_HOME:-~/.cargo}/credentials
    - ${env:CARGO_HOME:-~/.cargo}/credentials.toml

quiet: ["${env:CARGO_HOME:-~/.cargo}/credentials*"]
