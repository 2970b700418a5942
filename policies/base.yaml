# What ordinary tools need, and nothing of the user's but the workspace. No network.
#
# No rule is needed for what a sandbox makes itself: its entries of /tmp and /dev/shm, its
# terminals, its sockets and its processes' folders in /proc.
version: 1
extends: []

files:
  read:
    - {path: /, except: ["/*"]} # the list of names only
    - /bin
    - /sbin
    - /lib
    - /lib32
    - /lib64
    - /libx32
    - /usr
    - /opt
    - /etc
    - /proc
    - /sys
    - /nix
    - /gnu
    - /snap
    - /home/linuxbrew
    # Of /run and /var only what tools look up: the rest holds other programs' data and logs.
    - {path: /etc/resolv.conf, type: file}
    - {path: /etc/localtime, type: file}
    - /run/current-system
    - /run/systemd/resolve
    - /run/systemd/userdb
    - /run/userdb
    - /run/host/userdb
    - /var/cache/fontconfig
    - /var/cache/man
    - /var/lib/apt/lists
    - /var/lib/ca-certificates
    - /var/lib/cgfence/bundle
    - /var/lib/dpkg
    - /var/lib/rpm
    - /var/lib/sss/mc
    # Settings that shells, git and terminals read.
    - {path: ~/.profile, type: file}
    - {path: ~/.bashrc, type: file}
    - {path: ~/.bash_profile, type: file}
    - {path: ~/.bash_login, type: file}
    - {path: ~/.bash_logout, type: file}
    - {path: ~/.bash_aliases, type: file}
    - {path: ~/.zshenv, type: file}
    - {path: ~/.zprofile, type: file}
    - {path: ~/.zshrc, type: file}
    - {path: ~/.zlogin, type: file}
    - {path: ~/.zlogout, type: file}
    - {path: ~/.config/fish, except: ~/.config/fish/*}
    - {path: ~/.config/fish/config.fish, type: file}
    - {path: ~/.config/fish/*.fish, type: file}
    - ~/.config/fish/completions
    - ~/.config/fish/conf.d
    - ~/.config/fish/functions
    - ~/.config/fish/themes
    - {path: ~/.inputrc, type: file}
    - ~/.terminfo
    - ~/.dircolors
    - {path: ~/.editorconfig, type: file}
    - {path: ~/.tmux.conf, type: file}
    - ~/.config/tmux
    - {path: ~/.vimrc, type: file}
    - {path: ~/.nanorc, type: file}
    - {path: ~/.gitconfig, type: file}
    - {path: ~/.config/git, except: ~/.config/git/*}
    - {path: ~/.config/git/allowed_signers, type: file}
    - {path: ~/.config/git/config, type: file}
    - {path: ~/.config/git/ignore, type: file}
    - {path: ~/.config/git/attributes, type: file}
    - ${git_user_files}
    # Your own tools, and what your shell reads as it starts.
    - ${path_tools}
    - ${shell_files}
    - {path: "${shell_folders}", except: ["${shell_folders}/*"]}
    # What version managers use, and no program on PATH leads to.
    - {path: ~/.tool-versions, type: file}
    - {path: "${env:XDG_CONFIG_HOME:-~/.config}/mise/config.toml", type: file}
    - ${env:XDG_STATE_HOME:-~/.local/state}/mise/trusted-configs
    - ${env:XDG_DATA_HOME:-~/.local/share}/uv/python
    - ${env:RUSTUP_HOME:-~/.rustup}/toolchains
    - {path: "${env:RUSTUP_HOME:-~/.rustup}/settings.toml", type: file}
    # In a folder of a larger checkout, git lists the folders above it and reads their settings.
    - {path: "${git_parents}", except: ["${git_parents}/*"]}
    - {path: "${git_parents}/.gitignore", type: file}
    - {path: "${git_parents}/.gitattributes", type: file}
    - {path: "${git_parents}/.gitmodules", type: file}
    - {path: "${git_parents}/.mailmap", type: file}
    # So that `cgfence check` and `explain` work inside.
    - ${cgfence_files}
    - ~/.config/cgfence/policies
    - ~/.config/cgfence/shims
    - {path: ~/.local/state/cgfence/writable, type: file}

  write:
    - ${workspace}
    - ${tmp}
    - {path: "${state}", except: ["${state}/agents"]} # which their presets open
    - ${git_store}
    - /dev/null
    - /dev/zero
    - /dev/full
    - /dev/random
    - /dev/urandom
    - /dev/tty
    - /dev/ptmx
    - /dev/pts/ptmx

  protect:
    - {path: "${git_dirs}/config", reason: &git "Git would run what it names, outside the sandbox."}
    - {path: "${git_dirs}/config.worktree", reason: *git}
    - {path: "${git_dirs}/hooks", reason: *git}
    - {path: "${git_dirs}/commondir", reason: *git}
    - {path: "${git_pointers}", reason: *git}
    - {path: "${git_hooked}", reason: *git}
    - {path: "${git_common}/modules/**/config", reason: *git}
    - {path: "${git_common}/modules/**/hooks", reason: *git}
    - {path: "${git_common}/modules/**/commondir", reason: *git}
    # What is written to the lock becomes the config, also when your own git holds it.
    - {path: "${git_dirs}/config.lock", reason: *git, group: "${git_dirs}/config"}

    # Git's folders are allow-lists: regular files and folders, under everyday commands' names.
    - path: "${git_dirs}/*"
      group: git-folders
      reason: Git's everyday commands do not write that name.
      all_but: &git_names
        - [objects, refs, reftable, "packed-refs*", logs, info, modules, worktrees, locked]
        - [index, "index.*", "next-index-*", "sharedindex*", "shallow*", "gc.*", lfs]
        - [sequencer, "rebase*", rr-cache, lost-found, subtree-cache, "addp-*", "lint-staged*"]
        - ["HEAD*", "ORIG_*", "FETCH_*", "CHERRY_*", "REVERT_*", "REBASE_*", "MERGE_*"]
        - ["AUTO_*", "BISECT_*", "NOTES_*", "COMMIT_*", "TAG_*", "SQUASH_*", "ADD_*"]
        - ["sed??????", ".*.sw?"] # of `sed -i` and Vim, as they edit a message
        # These have the rules above, which `without` can drop one by one.
        - [config, config.lock, config.worktree, hooks, commondir, gitdir]
    - path: "${git_common}/*"
      type: special
      all_but: [hooks]
      group: git-folders
      reason: &git_links Git would read and write through it, outside the sandbox.
    - path: "${git_dirs}/objects/info/alternates"
      group: git-folders
      reason: Git would take objects from any repository that it names.
    # Should .git be damaged, git would take the top for a bare repository.
    - {path: "${git_tops}/HEAD", type: file, group: git-folders, reason: *git}

    # Repositories beneath the workspace. One that this sandbox made is its own, and is reported.
    - path: "**/.git/*"
      not_in: .git
      all_but: *git_names
      unless_made: true
      group: git-folders
      reason: *git
    # Each is also dropped with its twin above.
    - {path: "**/*.git/config", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/config"]}
    - {path: "**/*.git/config.lock", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/config"]}
    - {path: "**/.git/config.worktree", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/config.worktree"]}
    - {path: "**/*.git/hooks", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/hooks"]}
    - {path: "**/.git/modules/**/config", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_common}/modules/**/config"]}
    - {path: "**/.git/modules/**/hooks", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_common}/modules/**/hooks"]}
    - {path: "**/.git/modules/**/commondir", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_common}/modules/**/commondir"]}
    - {path: "**/.git/commondir", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/commondir"]}
    - {path: "**/.git/worktrees/*/commondir", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/commondir"]}
    - {path: "**/.git/worktrees/*/config.worktree", not_in: .git, unless_made: true, reason: *git,
       group: [git-folders, "${git_dirs}/config.worktree"]}
    # `git init` tries a link named tXXXXXX, and without it checks links out as plain files.
    - path: "**/.git/*"
      not_in: .git
      all_but: [hooks, modules, "t*"]
      type: special
      group: git-folders
      reason: *git_links
    - path: "**/.git/modules/**/*"
      not_in: .git
      all_but: "t??????"
      type: [special, file]
      group: git-folders
      reason: *git_links

    # These would hold for every folder that you ever make in /tmp.
    - {path: /tmp/.git, type: file, group: git-folders, reason: *git}
    - {path: "/tmp/.git/*", group: git-folders, reason: *git}
    - {path: /tmp/HEAD, type: file, group: git-folders, reason: *git}

    # At the workspace's top: start-up files, should it serve as a home, and editors' folders.
    - .profile
    - .bashrc
    - .bash_profile
    - .bash_login
    - .bash_logout
    - .bash_aliases
    - .zshenv
    - .zprofile
    - .zshrc
    - .zlogin
    - .zlogout
    - .gitconfig
    - .ripgreprc
    - .vscode
    - .idea
    - .zed
    - .exrc
    - .nvim.lua

    # The user's own, for when the home or the folder they are linked from is writable.
    - ~/.profile
    - ~/.bashrc
    - ~/.bash_profile
    - ~/.bash_login
    - ~/.bash_logout
    - ~/.bash_aliases
    - ~/.zshenv
    - ~/.zprofile
    - ~/.zshrc
    - ~/.zlogin
    - ~/.zlogout
    - ~/.config/fish
    - ~/.tmux.conf
    - ~/.config/tmux
    - ~/.vimrc
    - ~/.gitconfig
    - ~/.config/git
    - ~/.config/autostart
    - ~/.config/environment.d
    - ~/.config/systemd

    # What agents and direnv act on when they next start in a folder.
    # Not in dependencies, which ship such names. The ambiguous ones count only at the top.
    - path: "**/.cgfence.yaml"
      not_in: &skip [.git, node_modules, site-packages, bower_components, Pods, _deps, _opam, .build,
                     .pixi, .terraform, .yarn]
      except: &vendored [vendor, deps]
      reason: &agents It could run commands or widen rights in a later session.
    - {path: "**/.envrc", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.mcp.json", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/settings.json", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/settings.local.json", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/agents", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/commands", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/hooks", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/plugins", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.claude/skills", not_in: *skip, except: *vendored, reason: *agents}
    # An allow-list, as a new release may act on a new name. The rules above hold within it.
    - path: "**/.claude/*"
      not_in: *skip
      except: *vendored
      all_but: ["CLAUDE.*", rules, plans, worktrees,
                settings.json, settings.local.json, agents, commands, hooks, plugins, skills]
      group: agent-folders
      reason: *agents
    - {path: "**/opencode.jsonc", not_in: *skip, except: *vendored, group: agent-folders, reason: *agents}
    - {path: "/tmp/.claude/*", group: agent-folders, reason: *agents}
    - {path: /tmp/.mcp.json, group: agent-folders, reason: *agents}
    - {path: /tmp/.envrc, group: agent-folders, reason: *agents}
    - {path: "**/.agents", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.codex", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.gemini", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.cursor", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.windsurf", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.continue", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.kiro", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.roo", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.opencode", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/opencode.json", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.aider.conf.yml", not_in: *skip, except: *vendored, reason: *agents}
    - {path: "**/.github/hooks", not_in: *skip, except: *vendored, reason: *agents}

    # Package managers hard-link these to their stores, and so to other projects.
    - path: "**/node_modules/*"
      not_in: *skip
      type: linked
      group: hard-links
      reason: &linked Its other names may be in a store that your other projects use.
    - {path: "**/site-packages/*", not_in: *skip, type: linked, group: hard-links, reason: *linked}
    - {path: "**/.pixi/*", not_in: *skip, type: linked, group: hard-links, reason: *linked}

    # With more worktrees than are protected one by one.
    - {path: "${git_overflow}/worktrees/*/commondir", reason: *git, group: "${git_dirs}/commondir"}
    - {path: "${git_overflow}/worktrees/*/gitdir", reason: *git, group: "${git_pointers}"}
    - {path: "${git_overflow}/worktrees/*/config.worktree", reason: *git,
       group: "${git_dirs}/config.worktree"}

    # What acts on a folder unasked.
    - path: "${scripts}"
      group: unasked
      reason: A hook, or the settings of git, an agent or a tool, would run it outside the sandbox.
    - path: "${path_folders}"
      group: unasked
      reason: It is on your PATH, so your shell would run what is in it.
    # Hook runners, once the repository has a hook that could start one.
    - path: "${git_hook_tops}/.pre-commit-config.yaml"
      group: unasked
      reason: &runner Your next commit would run what it names, outside the sandbox.
    - {path: "${git_hook_tops}/.pre-commit-config.yml", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/prek.toml", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/lefthook.*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/lefthook-local.*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.lefthook*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.config/lefthook*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.lintstagedrc*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/lint-staged.config.*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.overcommit.yml", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.local-overcommit.yml", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.git-hooks", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/.huskyrc*", group: unasked, reason: *runner}
    - {path: "${git_hook_tops}/husky.config.js", group: unasked, reason: *runner}
    # Other version control, which a shell's prompt often starts.
    - path: "**/.hg/hgrc"
      not_in: *skip
      group: unasked
      reason: &vcs Its version control system would run what it names, outside the sandbox.
    - {path: .hg/hgrc-not-shared, group: unasked, reason: *vcs}
    - {path: .hg/sharedpath, group: unasked, reason: *vcs}
    - {path: .sl/config, group: unasked, reason: *vcs}
    - {path: .sl/sharedpath, group: unasked, reason: *vcs}
    - {path: .jj/repo/config.toml, group: unasked, reason: *vcs}
    - {path: .jj/repo/config-id, group: unasked, reason: *vcs}
    - {path: .jj/workspace-config.toml, group: unasked, reason: *vcs}
    - {path: .jj/repo/store/git_target, group: unasked, reason: *vcs}
    - {path: .jj/repo/store/git/config, group: unasked, reason: *vcs}
    - {path: .jj/repo, type: file, group: unasked, reason: *vcs}
    - {path: "**/.sl/config", not_in: *skip, when: [~/.config/sapling], group: unasked, reason: *vcs}
    - {path: "**/.jj/repo/config.toml", not_in: *skip, when: [~/.config/jj, ~/.jjconfig.toml], group: unasked, reason: *vcs}
    # Editors.
    - path: .dir-locals.el
      group: unasked
      reason: &editor An editor would run what it names, outside the sandbox.
    - {path: .dir-locals-2.el, group: unasked, reason: *editor}
    - {path: .vimrc, group: unasked, reason: *editor}
    - {path: .nvimrc, group: unasked, reason: *editor}
    - {path: .lvimrc, group: unasked, reason: *editor}
    - {path: .vim, group: unasked, reason: *editor}
    - {path: .lazy.lua, group: unasked, reason: *editor}
    - {path: .neoconf.json, group: unasked, reason: *editor}
    - {path: .helix, group: unasked, reason: *editor}
    - {path: .kakrc, group: unasked, reason: *editor}
    - {path: .fleet, group: unasked, reason: *editor}
    - {path: "*.code-workspace", group: unasked, reason: *editor}
    # Version managers and their like, if they are set up.
    - path: ".direnv/*.rc"
      when: [.envrc]
      group: unasked
      reason: &manager Your shell would run what it names when you enter the folder.
    - {path: .direnv/bin, when: [.envrc], group: unasked, reason: *manager}
    - {path: mise.toml, when: &mise [~/.local/share/mise, ~/.config/mise, "${env:MISE_DATA_DIR}"], group: unasked, reason: *manager}
    - {path: .mise.toml, when: *mise, group: unasked, reason: *manager}
    - {path: mise.local.toml, when: *mise, group: unasked, reason: *manager}
    - {path: .mise.local.toml, when: *mise, group: unasked, reason: *manager}
    - {path: .config/mise, when: *mise, group: unasked, reason: *manager}
    - {path: .config/mise.toml, when: *mise, group: unasked, reason: *manager}
    - {path: .config/mise.local.toml, when: *mise, group: unasked, reason: *manager}
    - {path: mise/config.toml, when: *mise, group: unasked, reason: *manager}
    - {path: mise/config.local.toml, when: *mise, group: unasked, reason: *manager}
    - {path: mise/conf.d, when: *mise, group: unasked, reason: *manager}
    - {path: .mise/config.toml, when: *mise, group: unasked, reason: *manager}
    - {path: .mise/config.local.toml, when: *mise, group: unasked, reason: *manager}
    - {path: .mise/conf.d, when: *mise, group: unasked, reason: *manager}
    - {path: .tool-versions, when: [~/.local/share/mise, ~/.config/mise, ~/.asdf, "${env:ASDF_DATA_DIR}"], group: unasked, reason: *manager}
    - path: rust-toolchain.toml
      when: &rustup [~/.rustup, "${env:RUSTUP_HOME}"]
      group: unasked
      reason: &toolchain It can name the program that rustup starts for any cargo or rustc.
    - {path: rust-toolchain, when: *rustup, group: unasked, reason: *toolchain}
    - {path: .rvmrc, when: [~/.rvm], group: unasked, reason: *manager}
    - {path: .autoenv.zsh, when: [~/.autoenv, ~/.local/share/autoenv_auth], group: unasked, reason: *manager}
    - {path: .autoenv_leave.zsh, when: [~/.autoenv, ~/.local/share/autoenv_auth], group: unasked, reason: *manager}

  # What cannot be refused is listed when the sandbox ends.
  report:
    - {path: "**/*", type: link, not_in: *skip}
    - {path: ., type: link} # like its entries, so that most are judged without matching a name
    - {path: "**/.git/modules/**/t??????", type: link, not_in: .git}
    # In node_modules too, since the index can name any folder as a submodule.
    - {path: "**/.git", not_in: .git, reason: "a git repository, whose settings can run commands"}
    - path: "**/HEAD"
      type: file
      not_in: *skip
      reason: it can make its folder a bare git repository, whose settings can run commands
    - path: "**/.git/worktrees/*/commondir"
      not_in: .git
      reason: &part part of a git worktree or submodule, whose settings can run commands
    - {path: "**/.git/modules/**/commondir", not_in: .git, reason: *part}
    - {path: "**/.git/modules/**/config", not_in: .git, reason: *part}
    - {path: "**/.git/modules/**/hooks", not_in: .git, reason: *part}
    - path: "**/.git/**/rebase-merge/git-rebase-todo"
      not_in: .git
      reason: &rebase part of an unfinished rebase, pick or `git am`; going on can run commands
    - {path: "**/.git/**/rebase-merge/strategy", not_in: .git, reason: *rebase}
    - {path: "**/.git/**/rebase-apply/apply-opt", not_in: .git, reason: *rebase}
    - {path: "**/.git/**/sequencer/opts", not_in: .git, reason: *rebase}
    - {path: "**/.git/**/alternates", not_in: .git, reason: a list of repositories whose objects git reads}
    - path: "**/.git/**/index"
      not_in: .git
      type: git
      reason: &index a git index that git did not write, and could have it read or overwrite any file
    - {path: "**/.git/**/sharedindex.*", not_in: .git, type: git, reason: *index}
    - path: "**/.git/**/MERGE_RR"
      not_in: .git
      type: git
      reason: &rerere a list of conflicts, whose files git will read and write; see `git rerere status`
    # The same where the git folder lies outside the workspace.
    - {path: "${git_store}/**/rebase-merge/git-rebase-todo", reason: *rebase}
    - {path: "${git_store}/**/rebase-merge/strategy", reason: *rebase}
    - {path: "${git_store}/**/rebase-apply/apply-opt", reason: *rebase}
    - {path: "${git_store}/**/sequencer/opts", reason: *rebase}
    - {path: "${git_store}/**/index", type: git, reason: *index}
    - {path: "${git_store}/**/sharedindex.*", type: git, reason: *index}
    - {path: "${git_store}/**/MERGE_RR", type: git, reason: *rerere}
    # What acts on a folder unasked, where it is not active or has to stay writable.
    - {path: "${script_inputs}", group: unasked, reason: something that a hook or a tool's settings run}
    - {path: "${path_packages}/*", group: unasked, reason: a program on your PATH}
    - path: "**/.pre-commit-config.yaml"
      not_in: *skip
      group: unasked
      reason: &runners a hook runner's settings
    - {path: "**/lefthook.yml", not_in: *skip, group: unasked, reason: *runners}
    - {path: prek.toml, group: unasked, reason: *runners}
    - {path: lefthook.yaml, group: unasked, reason: *runners}
    - {path: lefthook.toml, group: unasked, reason: *runners}
    - {path: lefthook.json, group: unasked, reason: *runners}
    - {path: .lefthook.yml, group: unasked, reason: *runners}
    - {path: lefthook-local.yml, group: unasked, reason: *runners}
    - {path: lefthook-local.toml, group: unasked, reason: *runners}
    - {path: .lintstagedrc, group: unasked, reason: *runners}
    - {path: .lintstagedrc.json, group: unasked, reason: *runners}
    - {path: .lintstagedrc.js, group: unasked, reason: *runners}
    - {path: lint-staged.config.js, group: unasked, reason: *runners}
    - {path: .overcommit.yml, group: unasked, reason: *runners}
    - path: "**/.vscode"
      not_in: *skip
      group: unasked
      reason: &editors an editor's settings, which can run commands
    - {path: "**/.idea", not_in: *skip, group: unasked, reason: *editors}
    - {path: .devcontainer.json, group: unasked, reason: *editors}
    - {path: .devcontainer/devcontainer.json, group: unasked, reason: *editors}
    - path: "**/.jj"
      not_in: *skip
      group: unasked
      reason: &tools a tool's settings, which can name programs to run
    - {path: "**/.sl", not_in: *skip, group: unasked, reason: *tools}
    - {path: "**/mise.toml", not_in: *skip, group: unasked, reason: *tools}
    - {path: .mise.toml, group: unasked, reason: *tools}
    - {path: mise.local.toml, group: unasked, reason: *tools}
    - {path: .tool-versions, group: unasked, reason: *tools}
    - {path: rust-toolchain.toml, group: unasked, reason: *tools}
    - {path: rust-toolchain, group: unasked, reason: *tools}
    - {path: .rvmrc, group: unasked, reason: *tools}
    - {path: .python-version, group: unasked, reason: *tools}
    - {path: .ruby-version, group: unasked, reason: *tools}
    - {path: .cargo/config, group: unasked, reason: *tools}
    - {path: .cargo/config.toml, group: unasked, reason: *tools}
    - {path: .yarnrc, group: unasked, reason: *tools}
    - {path: .yarnrc.yml, group: unasked, reason: *tools}
    - {path: .npmrc, group: unasked, reason: *tools}
    - {path: .gdbinit, group: unasked, reason: *tools}
    - {path: .lldbinit, group: unasked, reason: *tools}

  deny:
    - path: "**/.env"
      type: file
      not_in: *skip
      except: *vendored
      reason: &dotenv It usually holds secrets.
    - path: "**/.env.*"
      type: file
      all_but: [.env.example, ".env.*.example", .env.sample, .env.template, .env.dist]
      not_in: *skip
      except: *vendored
      unless_committed: true
      reason: *dotenv
    # No package lies directly there.
    - {path: vendor/.env, type: file, group: "**/.env", reason: *dotenv}
    - {path: deps/.env, type: file, group: "**/.env", reason: *dotenv}
    # Some keep their worktrees there.
    - {path: ".git/**/.env*", type: file, group: "**/.env", reason: *dotenv}
    - path: ~/.config/fish/fish_variables
      reason: It holds what `set -U` stored, tokens included.
    # In case the user's groups, or root, could read them.
    - /etc/shadow
    - /etc/shadow-
    - /etc/gshadow
    - /etc/gshadow-
    - /etc/ssh/ssh_host_*_key
    - /etc/ssl/private
    - /etc/krb5.keytab
    - /etc/sssd
    - "/etc/userdb/*-privileged"
    - "/run/userdb/*-privileged"
    - "/run/host/userdb/*-privileged"
    - "/usr/lib/userdb/*-privileged"
    - "/usr/local/lib/userdb/*-privileged"
    - /etc/apt/auth.conf
    - /etc/apt/auth.conf.d
    - /etc/NetworkManager/system-connections
    - /etc/wireguard
    - /etc/kubernetes
    - /etc/rancher
    - /proc/kcore

  hide:
    # Keys and passwords
    - ~/.ssh
    - ~/.gnupg
    - ~/.password-store
    - ~/.pki
    - ~/.local/share/keyrings
    - ~/.local/share/kwalletd
    - ~/.config/op
    - ~/.config/sops
    - ~/.netrc
    - ~/.pgpass
    - ~/.my.cnf
    - ~/.vault-token
    # Code hosts
    - ~/.git-credentials
    - ~/.config/git/credentials
    - ~/.config/gh
    - ~/.config/glab-cli
    - ~/.config/hub
    # Clouds
    - ~/.aws
    - ~/.azure
    - ~/.config/gcloud
    - ~/.config/doctl
    - ~/.config/rclone
    - ~/.oci
    - ~/.kube
    - ~/.terraform.d/credentials.tfrc.json
    # Registries
    - ~/.docker
    - ~/.config/containers/auth.json
    - ~/.npmrc
    - ~/.yarnrc.yml
    - ~/.pypirc
    - ~/.cargo/credentials
    - ~/.cargo/credentials.toml
    - ~/.gem/credentials
    - ~/.m2/settings.xml
    - ~/.gradle/gradle.properties
    - ~/.cache/huggingface/token
    - ${tool_secrets}
    # Browsers and mail
    - ~/.mozilla
    - ~/.thunderbird
    - ~/.config/mozilla
    - ~/.config/google-chrome
    - ~/.config/chromium
    - ~/.config/BraveSoftware
    - ~/.config/microsoft-edge
    - ~/snap/firefox
    - ~/snap/chromium
    - ~/.var/app

network:
  sockets:
    - ${tmp}/.cgfence-broker # git's checked writes
    - /var/lib/sss/pipes/nss # accounts and groups; logins and sudo have other sockets

env:
  drop:
    - value:password
    - value:key
    - value:token
    - "*TOKEN"
    - "*TOKEN_*"
    - "*SECRET*"
    - "*PASSWORD*"
    - "*PASSWD*"
    - "*PASSPHRASE*"
    - "*CREDENTIAL*"
    - "*_KEY"
    - "*APIKEY*"
    - "*API_KEY*"
    - "*ACCESS_KEY*"
    - "*PRIVATE_KEY*"
    - "*_PASS"
    - "*_PWD"
    - "*_PAT"
    - "*_AUTH"
    - "*_DSN"
    - "*_CONNECTION_STRING"
    - "*_AUTH_CONFIG"
    - "*_CREDS"
    - "*_PW"
    - BW_SESSION
    - DATABASE_URL
    - FASTLANE_SESSION
    - OP_SESSION_*
    - SSHPASS
    - "*token"
    - "*Token"
    - "*secret*"
    - "*password*"
    - "*_key"
    - "*_auth"
    # The outer tmux or screen is out of reach, and these would stop a private one from starting.
    - TMUX
    - TMUX_PANE
    - STY
  set:
    TMUX_TMPDIR: ${tmp}
    # Caches and tools' state are the project's own.
    XDG_CACHE_HOME: ${state}/cache
    XDG_STATE_HOME: ${state}/state
    BUN_INSTALL_CACHE_DIR: ${state}/cache/bun
    BUNDLE_USER_CACHE: ${state}/cache/bundler
    CARGO_HOME: ${state}/cache/cargo
    CCACHE_DIR: ${state}/cache/ccache
    CCACHE_TEMPDIR: ${tmp}/ccache
    COREPACK_HOME: ${state}/cache/node/corepack
    GOCACHE: ${state}/cache/go-build
    GOMODCACHE: ${state}/cache/go/pkg/mod
    GOPATH: ${state}/cache/go
    GRADLE_USER_HOME: ${state}/cache/gradle
    MAVEN_OPTS: ${env:MAVEN_OPTS:-} -Dmaven.repo.local=${state}/cache/maven/repository
    MAVEN_USER_HOME: ${state}/cache/maven
    npm_config_cache: ${state}/cache/npm
    NUGET_PACKAGES: ${state}/cache/nuget
    PIP_CACHE_DIR: ${state}/cache/pip
    PNPM_HOME: ${state}/cache/pnpm-home
    POETRY_CACHE_DIR: ${state}/cache/pypoetry
    PRE_COMMIT_HOME: ${state}/cache/pre-commit
    UV_CACHE_DIR: ${state}/cache/uv
    UV_TOOL_DIR: ${state}/cache/uv-tools
    YARN_GLOBAL_FOLDER: ${state}/cache/yarn-global
    ZSH_CACHE_DIR: ${state}/cache
    ZSH_COMPDUMP: ${state}/cache/zcompdump
    # Its shims cannot be rewritten, and it would try for a minute at each start of a shell.
    PYENV_REHASH_TIMEOUT: "0"

# Tools look for these, and do without.
quiet:
  - ${tool_secrets}
  - ~/.npmrc
  - ~/.m2/settings.xml
  - /tmp/hsperfdata_*
