"""Real programs under `base` alone."""

import os

from harness.network import LISTED, UNLISTED
from harness.sandbox import make_checkout
from harness.system import make_file, make_link, run


def test_edit_build_and_commit(shell, workspace, events):
    make_file(workspace / "Makefile", "app: src/main.c\n\tgcc -o $@ $<\n")
    assert shell("""
        sed -i 's/return 0/return 7/' src/main.c
        make -s
        ./app || echo $?
        git add Makefile src && git commit -qm first && git log --format=%s
    """, "--name", "build") == "7\nfirst\n"
    events.wait_for(type="stop", sandbox="build")
    assert events.matching(type="denial", sandbox="build") == []


def test_bash_reaches_only_the_listed_host(shell, servers):
    for host in (LISTED, UNLISTED):
        servers.remote((host, 2222))
    output = shell(f"""
        echo >/dev/tcp/{LISTED}/2222 && echo reached
        (echo >/dev/tcp/{UNLISTED}/2222) 2>&1 || true
    """, "--host", f"{LISTED}:2222")
    assert output.startswith("reached\n") and "Permission denied" in output


def test_git_init_clone_and_worktree(shell):
    assert shell("""
        git add README && git commit -qm first
        git init -q made && git -C made config user.name inner
        git -C made commit -q --allow-empty -m made
        git clone -q . "$TMPDIR/clone" && git clone -q made cloned
        git -C made worktree add -q ../linked && git -C linked commit -q --allow-empty -m linked
        git checkout -qb topic && git gc -q
        git -C linked log --format=%s
    """) == "linked\nmade\n"


def test_git_in_a_linked_worktree(shell, home, workspace):
    run("bash", "-ec", "git add README; git commit -qm first; git worktree add -q ../linked",
        cwd=workspace, check=True)
    assert shell("""
        echo more >>README && git commit -qam second && git log --format=%s
        ! (echo >>../project/.git/config) 2>/dev/null && ! (echo >>.git) 2>/dev/null
    """, cwd=home / "linked") == "second\nfirst\n"


def test_git_submodules(shell, home, workspace):
    run("bash", "-ec", """
        git init -q ../library; git -C ../library commit -q --allow-empty -m library
        git -c protocol.file.allow=always submodule -q add ../library library; git commit -qm add
    """, cwd=workspace, check=True)
    assert shell("""
        git -C library commit -q --allow-empty -m change
        git commit -qam bump && git log --format=%s
        ! (echo >>.git/modules/library/config) 2>/dev/null
    """) == "bump\nadd\n"


def test_standard_streams_and_process_substitution(shell):
    assert shell("""
        echo piped | cat /dev/stdin
        cat <(echo substituted)
        cat /dev/stdin <<<here
        (echo written >/dev/stdout) | cat
        head -c1 /dev/urandom /dev/zero >/dev/null
    """) == "piped\nsubstituted\nhere\nwritten\n"


def test_standard_input_from_a_file_that_the_policy_does_not_list(shell, home):
    with open(home / "elsewhere/notes") as notes:
        assert shell("cat /dev/stdin; ! (echo >/dev/stdin) 2>/dev/null",
                     stdin=notes, input=None) == "another project\n"


def test_temporary_files(shell):
    assert shell("""
        for folder in "$TMPDIR" /tmp /dev/shm; do
            made=$(mktemp -d -p "$folder")
            echo saved >"$made/new" && mv "$made/new" "$made/file" && ln "$made/file" "$made/twin"
            mv "$made/file" "$made.moved" && mv "$made.moved" . && cat "$made/twin"
            rm -r "$made"
        done
    """) == "saved\n" * 3


def test_python(shell, workspace):
    make_file(workspace / "job.py", """
import multiprocessing, os, pty, socket, subprocess, tempfile
from multiprocessing import shared_memory

with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
with multiprocessing.Manager() as manager:
    assert manager.list([1])[0] == 1
shared_memory.SharedMemory(create=True, size=8).unlink()

with tempfile.TemporaryFile() as unnamed, tempfile.NamedTemporaryFile(dir=".") as draft:
    os.link(draft.name, "saved.new")
    os.replace("saved.new", "README")

memory = os.memfd_create("program", 0)
os.write(memory, open("/bin/true", "rb").read())
subprocess.run([f"/proc/self/fd/{memory}"], pass_fds=[memory], check=True)

master, terminal = pty.openpty()
open(os.ttyname(terminal), "w").close()

with socket.create_server(("localhost", 0)) as server:
    socket.create_connection(server.getsockname()).sendall(b"done")
    print(server.accept()[0].recv(4).decode())
""")
    assert shell("python3 job.py") == "done\n"


def test_a_virtualenv_named_env(shell, workspace):
    (workspace / ".env").unlink()
    assert shell("""
        python3 -m venv --without-pip .env
        .env/bin/python -c 'import sys; print(sys.prefix)'
        rm -r .env
    """) == f"{workspace}/.env\n"


def test_a_private_tmux_beside_the_user_s_own(shell, cleanup):
    run("tmux", "new-session", "-d", "-s", "outer", check=True)
    cleanup.callback(run, "tmux", "kill-server")
    output = shell("""
        tmux -S "$TMPDIR/tmux" new-session -d 'tty >terminal; tmux wait-for -S done; sleep 60'
        tmux -S "$TMPDIR/tmux" wait-for done
        cat terminal
        ! tmux -S /tmp/tmux-1000/default list-sessions 2>/dev/null
    """)
    assert output.startswith("/dev/pts/") and "outer" not in output


def test_plain_tmux_works_inside(shell):
    assert shell("tmux new-session -d -s inner && tmux list-sessions -F '#S'") == "inner\n"


def test_every_descendant_s_proc_self(shell):
    assert shell("""
        bash -c '(cat /proc/self/{environ,maps,status,mountinfo} /proc/thread-self/stat; true)' |
            grep -ac '^Name:'
        ls /proc/self/fd/ /proc/self/ns/ >/dev/null
        readlink /proc/self/exe
        ps -o comm= -p $$
    """) == "1\n/usr/bin/readlink\nbash\n"


def test_symlinked_dotfiles_and_projects(shell, home):
    make_link(home / ".gitconfig", make_file(home / "dotfiles/git", "[user]\nname = Linked\n"))
    (home / ".ssh").rename(home / "dotfiles/ssh")
    make_link(home / ".ssh", "dotfiles/ssh")
    linked = make_link(home / "shortcut", make_checkout(home / "deep/real"))
    assert shell("""
        git config user.name
        echo edit >>~/shortcut/README
        ! cat ~/shortcut/.env 2>/dev/null && ! cat ~/dotfiles/ssh/id_ed25519 2>/dev/null
    """, "--workspace", linked, "--read", home / "dotfiles", cwd=linked) == "Linked\n"
    assert shell("git config user.name") == "Linked\n"


def test_a_workspace_with_an_awkward_name(shell, home):
    checkout = make_checkout(home / os.fsdecode(b"[my] *project\n\xff"))
    assert shell("""
        git add README && git commit -qm first && cat README
        ! cat .env 2>/dev/null && ! (echo >>.git/config) 2>/dev/null
    """, cwd=checkout) == "readme\n"


def test_bubblewrap_nested_inside(shell):
    assert shell("""
        bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --bind "$PWD" /mnt \\
            bash -ec '
                echo nested >/tmp/file; cp /tmp/file /mnt/result; cat /proc/self/stat >/dev/null
                script -qc true /dev/null
                ! cat /mnt/.env 2>/dev/null && ! cat ~/elsewhere/notes 2>/dev/null'
        cat result
    """) == "nested\n"
