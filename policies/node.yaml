# Node, npm, Yarn and pnpm. `cgfence init` adds your registry.
version: 1

files:
  read:
    - ${env:NVM_DIR:-~/.nvm}
    - ~/.volta
    - ~/.local/share/fnm
    - ~/.npm/_npx
    - ~/.cache/node/corepack
    - {path: "${workspace_parents}/package.json", type: file}
  write:
    - {path: ~/.cache, except: ~/.cache/*}
    - {path: ~/.npm, except: ~/.npm/*}
    - ~/.npm/_cacache
    - ~/.npm/_logs
    - ~/.npm/_update-notifier-last-checked
    - ~/.cache/node-gyp
    - ~/.cache/yarn
    - ~/.yarn/berry/cache
    - ~/.cache/pnpm/metadata*
    - ~/.local/share/pnpm/store
  protect:
    - {path: ~/.npm/_npx, reason: npx runs what is kept there without checking it.}
  # Each installed Node has an npmrc of its own, where `npm config set --global` puts tokens.
  hide:
    - ${env:NVM_DIR:-~/.nvm}/versions/*/*/etc/npmrc
    - ~/.volta/tools/image/node/*/etc/npmrc
    - ~/.local/share/fnm/node-versions/*/installation/etc/npmrc

quiet:
  - ~/.npmrc
  - ${env:NVM_DIR:-~/.nvm}/versions/*/*/etc/npmrc
  - ~/.volta/tools/image/node/*/etc/npmrc
  - ~/.local/share/fnm/node-versions/*/installation/etc/npmrc
