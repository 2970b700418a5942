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

quiet: [~/.npmrc]
