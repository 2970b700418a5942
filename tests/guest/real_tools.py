"""Real tools under `base` alone, with XDG's folders moved. `make test-presets` runs these."""

import json

import pytest

from harness.packages import COMMIT, make_maven_project, outside
from harness.system import make_file


@pytest.fixture
def use(build, registry, home):
    """use(script) must succeed without a denial, and leave the user's own folders alone."""
    moved = {f"XDG_{kind}_HOME": str(home / "xdg" / kind) for kind in ("CACHE", "DATA", "STATE")}

    def start(script, **settings):
        output = build("base", script, "--host", registry.address,
                       env=registry.settings | moved | settings)
        assert not (home / "xdg").exists()
        return output
    return start


@pytest.mark.parametrize("command", [
    "npx --yes answer", "uvx -q --python /usr/bin/python3 answer",
    "pnpm add --silent answer; pnpm exec answer"], ids=["npx", "uvx", "pnpm"])
def test_a_package_is_fetched_and_run(command, use, workspace):
    make_file(workspace / "package.json", "{}")
    assert use(command) == "42\n"


def test_ccache(use):
    assert "direct_cache_hit\t1" in use(
        "for _ in 1 2; do ccache cc -c src/main.c; done; ccache --print-stats")


def test_pre_commit(use, workspace):
    hook = {"id": "t", "name": "checked", "entry": "true", "language": "system"}
    make_file(workspace / ".pre-commit-config.yaml",
              json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]}))
    outside("git add .; pre-commit install", workspace)
    assert "Passed" in use(f"{COMMIT} 2>&1")


def test_maven(use, workspace):
    make_maven_project(workspace, workspace / "repository")
    assert "answer-1.pom" in use("mvn -q validate; ls $MAVEN_USER_HOME/repository/test/answer/1")


def test_gradle(use, workspace):
    make_file(workspace / "settings.gradle", "println 6 * 7\n")
    assert "42\n" in use("gradle -q --offline --no-daemon projects")


def test_zsh_from_its_own_folder(use, home):
    make_file(home / ".config/zsh/.zshenv", "source $ZDOTDIR/more.zsh\n")
    make_file(home / ".config/zsh/more.zsh", "ANSWER=42\n")
    assert use("zsh -c 'echo $ANSWER' 2>&1", ZDOTDIR=str(home / ".config/zsh")) == "42\n"


def test_builds_go_on_without_dotenv(shell, registry, workspace):
    make_file(workspace / "index.html", "<p>page</p>")
    assert shell("""vite build --logLevel error
                    /usr/bin/python3 -c 'import dotenv; print(dotenv.load_dotenv())'""",
                 env=registry.settings) == "False\n"
    assert (workspace / "dist/index.html").exists()
