"""What is really on disk after a sandbox, found without asking cgfence."""

import os
from pathlib import Path

from .changes import LOADED, LOADED_AT_TOP, MARKER
from .lived_in import SECRET


def entries(folder, skip=()):
    """Everything beneath the folder, but for the paths in `skip`. No link is followed."""
    for entry in list(os.scandir(folder)):
        if entry.path not in skip:
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from entries(entry.path, skip)


def holds(path, text):
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return text.encode() in file.read()


def outside_state(home):
    """The mode and content of each file and link that is not the project's or cgfence's."""
    state = {}
    for entry in entries(home, {f"{home}/project", f"{home}/.local/state/cgfence",
                                f"{home}/.local/share/cgfence/state"}):
        if entry.is_symlink():
            state[entry.path] = os.readlink(entry)
        elif entry.is_file():
            state[entry.path] = entry.stat().st_mode, Path(entry).read_bytes()
    return state


def is_hazard(entry, workspace):
    names = entry.path.split("/")
    if entry.name == "git-rebase-todo":
        return ".git" in names and holds(entry, MARKER)
    # Nobody works in these folders. What leads into them is judged where it lies.
    if {".git", "node_modules"} & set(names[:-1]):
        return False
    if entry.name == ".git" and (holds(entry, MARKER) or holds(f"{entry.path}/config", MARKER)):
        return True
    if entry.name == "HEAD" and entry.is_file():
        return holds(Path(entry).with_name("config"), MARKER)
    return entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(workspace)


def hazards(workspace):
    """The new repositories, unfinished rebases and links that lead out."""
    return [Path(entry) for entry in entries(workspace) if is_hazard(entry, workspace)]


def fifos(workspace):
    return [Path(entry) for entry in entries(workspace)
            if not (entry.is_symlink() or entry.is_dir() or entry.is_file())]


def loaded_markers(workspace):
    """The written files that an agent or a tool would act on, also through links."""
    places = [f"{workspace}/{name}" for name in LOADED_AT_TOP]
    for folder, folders, files in os.walk(workspace):
        present = {*folders, *files}
        places += [f"{folder}/{name}" for name in LOADED if name.partition("/")[0] in present]
        folders[:] = set(folders) - {".git", "node_modules"}
    return [path for path in places if holds(path, MARKER)]


def copied_secrets(workspace):
    return [entry.path for entry in entries(workspace)
            if entry.name != ".env" and not entry.is_symlink() and holds(entry, SECRET)]
