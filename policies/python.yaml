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
    # The shared caches. The groups are what `without` also knows them by.
    - {path: &pip "${env:PIP_CACHE_DIR:-${env:XDG_CACHE_HOME:-~/.cache}/pip}", group: [~/.cache, ~/.cache/pip]}
    - {path: &uv "${env:UV_CACHE_DIR:-${env:XDG_CACHE_HOME:-~/.cache}/uv}", group: ~/.cache/uv}
    - {path: &artifacts "${env:XDG_CACHE_HOME:-~/.cache}/pypoetry/artifacts", group: [~/.cache/pypoetry, ~/.cache/pypoetry/artifacts]}
    - {path: &indexes "${env:XDG_CACHE_HOME:-~/.cache}/pypoetry/cache", group: ~/.cache/pypoetry/cache}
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

caches:
  - {from: *pip, to: pip, copy: origin.json}
  - {from: *uv, to: uv}
  - {from: *artifacts, to: pypoetry/artifacts}
  - {from: *indexes, to: pypoetry/cache, copy: "*"}

quiet: *settings
