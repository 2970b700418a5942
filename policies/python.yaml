# Python, pip, uv and Poetry, with virtual environments in the workspace. `cgfence init` adds your
# package index.
version: 1

files:
  read:
    - ${env:PYENV_ROOT:-~/.pyenv}
    - ~/.local/bin
    - ~/.local/lib/python*
    - ~/.local/share/pipx
    - ~/.local/share/uv/python
    - {path: "${workspace_parents}/pyproject.toml", type: file}
    - {path: "${workspace_parents}/.python-version", type: file}
  write:
    - {path: ~/.cache, except: ~/.cache/*}
    - {path: ~/.cache/pypoetry, except: ~/.cache/pypoetry/*}
    - ~/.cache/pip
    - ~/.cache/uv
    - ~/.cache/pypoetry/artifacts
    - ~/.cache/pypoetry/cache
  protect:
    - ~/.cache/pypoetry/virtualenvs
  # An index's password may be in its URL. Hidden rather than unreadable, which some tools refuse.
  hide: &settings
    - ~/.pip
    - ~/.config/pip
    - ~/.config/uv/uv.toml
    - ~/.config/pypoetry/auth.toml
    - ~/.local/share/pipx/logs
    - ${env:PYENV_ROOT:-~/.pyenv}/versions/*/pip.conf

quiet: *settings
