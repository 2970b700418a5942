# Node, npm, Yarn and pnpm. `cgfence init` adds your registry.
version: 1

files:
  read:
    - ${env:NVM_DIR:-~/.nvm}
    - ~/.volta
    - ~/.local/share/fnm
    - ~/.npm/_npx
    - {path: "${workspace_parents}/package.json", type: file}
    # The shared caches. The groups are what `without` also knows them by.
    - path: ${env:npm_config_cache:-~/.npm}/_cacache
      group: [~/.cache, ~/.npm, ~/.npm/_cacache, ~/.npm/_logs, ~/.npm/_update-notifier-last-checked]
    - {path: &corepack "${env:COREPACK_HOME:-${env:XDG_CACHE_HOME:-~/.cache}/node/corepack}", group: ~/.cache/node/corepack}
    - {path: &gyp "${env:XDG_CACHE_HOME:-~/.cache}/node-gyp", group: ~/.cache/node-gyp}
    - {path: &yarn "${env:XDG_CACHE_HOME:-~/.cache}/yarn", group: ~/.cache/yarn}
    - {path: &berry ~/.yarn/berry/cache, group: ~/.yarn/berry/cache}
    - {path: &metadata "${env:XDG_CACHE_HOME:-~/.cache}/pnpm", group: ~/.cache/pnpm/metadata*}
    - {path: &pnpm "${env:PNPM_HOME:-${env:XDG_DATA_HOME:-~/.local/share}/pnpm}/store", group: ~/.local/share/pnpm/store}
  write:
    # pnpm makes the store that its settings name before anything else. It stays empty.
    - {path: ~/.local/share/pnpm/store, except: ~/.local/share/pnpm/store/*}
  protect:
    - {path: ~/.local/share/pnpm/store, type: [special, file], reason: Your own pnpm would follow it.}
    - {path: ~/.npm/_npx, reason: npx runs what is kept there without checking it.}
  # Each installed Node has an npmrc of its own, where `npm config set --global` puts tokens.
  hide:
    - ${env:NVM_DIR:-~/.nvm}/versions/*/*/etc/npmrc
    - ~/.volta/tools/image/node/*/etc/npmrc
    - ~/.local/share/fnm/node-versions/*/installation/etc/npmrc

caches:
  - {from: "${env:npm_config_cache:-~/.npm}/_cacache/content-v2", to: npm/_cacache/content-v2}
  - {from: "${env:npm_config_cache:-~/.npm}/_cacache/index-v5", to: npm/_cacache/index-v5, copy: "*"}
  - {from: *corepack, to: node/corepack, copy: [lastKnownGood.json, .corepack]}
  - {from: *gyp, to: node-gyp, copy: installVersion}
  - {from: *yarn, to: yarn, copy: .yarn-metadata.json}
  - {from: *berry, to: yarn-global/cache, copy: .gitignore}
  - {from: *metadata, to: pnpm}
  - {from: *pnpm, to: pnpm-home/store, copy: "*.db*"}

quiet:
  - ~/.npmrc
  - ${env:NVM_DIR:-~/.nvm}/versions/*/*/etc/npmrc
  - ~/.volta/tools/image/node/*/etc/npmrc
  - ~/.local/share/fnm/node-versions/*/installation/etc/npmrc
