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
    # The shared caches. The groups are what `without` also knows them by.
    - path: ${env:CARGO_HOME:-~/.cargo}/registry
      group: ["${env:CARGO_HOME:-~/.cargo}", "${env:CARGO_HOME:-~/.cargo}/.package-cache*",
              "${env:CARGO_HOME:-~/.cargo}/.global-cache*", "${env:CARGO_HOME:-~/.cargo}/registry"]
    - {path: "${env:CARGO_HOME:-~/.cargo}/git", group: "${env:CARGO_HOME:-~/.cargo}/git"}
  protect:
    - ${env:CARGO_HOME:-~/.cargo}/bin
    - ${env:CARGO_HOME:-~/.cargo}/env
    - ${env:CARGO_HOME:-~/.cargo}/config
    - ${env:CARGO_HOME:-~/.cargo}/config.toml
  hide:
    - ${env:CARGO_HOME:-~/.cargo}/credentials
    - ${env:CARGO_HOME:-~/.cargo}/credentials.toml

caches:
  - {from: "${env:CARGO_HOME:-~/.cargo}/registry/cache", to: cargo/registry/cache}
  - {from: "${env:CARGO_HOME:-~/.cargo}/registry/index", to: cargo/registry/index, copy: [config.json, "*HEAD", ".cargo-*", ".last-updated"]}
  - {from: "${env:CARGO_HOME:-~/.cargo}/git/db", to: cargo/git/db, copy: "*HEAD"}
  # Beneath that folder Cargo finds it anyway, and would read it twice.
  - {from: "${env:CARGO_HOME:-~/.cargo}/config.toml", to: cargo/config.toml, unless_in: "${env:CARGO_HOME:-~/.cargo}/.."}

quiet: ["${env:CARGO_HOME:-~/.cargo}/credentials*"]
