"""`run --copy` on a repository in the reftable format. `make test-new-git` runs this."""

from harness.new_git import NEW_GIT
from harness.system import cgfence, run

NAMED = "git config --global user.name Dev; git config --global user.email dev@example.org"


def outside(script, cwd):
    return run("sh", "-ec", script, cwd=cwd, check=True, **NEW_GIT).stdout


def test_linked_worktrees_in_the_reftable_format(home):
    outside(f"""{NAMED}; git init -qb main --ref-format=reftable main; cd main
        echo readme >README; echo /inner >.gitignore; git add -A; git commit -qm first
        git worktree add -qb topic ../linked; git worktree add -qb side ../linked/inner""", home)
    linked = home / "linked"
    inside = cgfence("run", "--copy", "--name", "fix", "--", "sh", "-ec", """
        git branch --show-current; git log --format=%s
        echo more >>README; git commit -qam second; git tag -am note v1
        cd inner; touch new; git add new; git commit -qm inner; git pack-refs
        git -C "$CGFENCE_ORIGINAL" tag real 2>/dev/null || echo refused
        """, cwd=linked, check=True, **NEW_GIT)
    assert inside.stdout == "topic\nfirst\nrefused\n"

    refused = cgfence("apply", "fix")
    assert refused.returncode == 1 and "needs git 2.45 or newer" in refused.stderr
    assert (linked / "README").read_text() == "readme\n"

    assert "by Dev: inner" in cgfence("diff", "fix", check=True, **NEW_GIT).stderr
    assert "The copy is removed" in cgfence("apply", "fix", check=True, **NEW_GIT).stdout
    assert outside("""git tag; for top in ../main . inner; do
        git -C $top log -1 --format=%s; git -C $top status --porcelain; done""",
                   linked) == "v1\nfirst\nsecond\ninner\n"
