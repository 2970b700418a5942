#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "rules/find_rule.h"
#include "support/scene.h"

#include "support/testing.h"

struct example {
	const char *text, *path;
};

static void make_project(void)
{
	scene_shell("cd work; git init -q; mkdir -p t/deep .git/hooks 'my tools'\n"
		    "for name in t/x 'my tools/x' t/other; do\n"
		    "  printf '#!/bin/sh\\n' >\"$name\"; chmod +x \"$name\"\n"
		    "done\n"
		    "touch t/data.txt t/lib.py; ln -s t/deep link; cp .git/config ~/config");
}

static void configure(const char *key, const char *value)
{
	AUTO_FREE char *script =
		xasprintf("cd work; cp ~/config .git; git config %s \"$(cat ~/value)\"", key);

	scene_file("value", value);
	scene_shell(script);
	scene_load("version: 1");
}

static void hook(const char *text)
{
	scene_file("work/.git/hooks/pre-commit", text);
	assert_int_equal(chmod(scene_path("work/.git/hooks/pre-commit"), 0755), 0);
	scene_load("version: 1");
}

static void check(const struct example *example, const char *right)
{
	AUTO_FREE char *path = xasprintf("work/%s", example->path);

	if (!text_equal(scene_right(path), right))
		fail_msg("with `%s`, %s has the right %s", example->text, path, scene_right(path));
	assert_right("work/t/data.txt", "write");
	assert_right("work/t/other", "write");
	assert_string_equal(scene_notes(), "");
}

TEST(every_spelling_of_a_script_is_protected)
{
	static const struct example examples[] = {
		{ "t/x", "t/x" },
		{ "./t/new --in t/data.txt %f", "t/new" },
		{ "'my tools'/x -v", "my tools/x" },
		{ "my\\ tools/new", "my tools/new" },
		{ "my tools/x", "my tools/x" },
		{ "~/work/t/new", "t/new" },
		{ ":(optional)~/work/t/new", "t/new" },
		{ "\"$HOME/work/t/new\"", "t/new" },
		{ "${PWD}/t/new", "t/new" },
		{ "\"$(git rev-parse --show-toplevel)\"/t/new", "t/new" },
		{ "`git rev-parse --show-toplevel 2>/dev/null`/t/new", "t/new" },
		{ "link/../new", "t/new" },
		{ "link/new", "t/deep/new" },
		{ "sh new t/data.txt", "new" },
		{ "bash -eo pipefail new", "new" },
		{ "sh <new", "new" },
		{ "cat new | sh", "new" },
		{ "eval \"$(cat new)\"", "new" },
		{ "sh -ec 'cd t && ./new \"$1\"' -", "t/new" },
		{ "sh -c '\"$0\"' t/new", "t/new" },
		{ "f() { A=1 t/new; }; f", "t/new" },
		{ "env -u A B=1 timeout 5 t/new", "t/new" },
		{ "/usr/bin/python3.11 -W ignore -u t/lib.py t/data.txt", "t/lib.py" },
		{ "python -m t.lib", "t/lib.py" },
		{ "python -mt.lib", "t/__init__.py" },
		{ "uv run t/lib.py", "t/lib.py" },
		{ "node --require ./pre.cjs t/new", "pre.cjs" },
		{ "node t/new", "t/new.js" },
		{ "node -e \"require('./t/new.js')\"", "t/new.js" },
		{ "deno run -A t/new.ts", "t/new.ts" },
		{ "awk -F: -f t/new t/data.txt", "t/new" },
		{ "sed -E --file=t/new", "t/new" },
		{ "ssh -o 'ProxyCommand=t/x %h'", "t/x" },
		{ "some-wrapper --then t/x", "t/x" },
		{ "some-wrapper python t/lib.py", "t/lib.py" },
		{ "${TOOL:-t/new}", "t/new" },
	};

	make_project();
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		configure("filter.x.clean", examples[i].text);
		check(&examples[i], "read");
	}
}

TEST(a_path_may_start_at_a_named_home_or_gits_prefix)
{
	AUTO_FREE char *named = xasprintf("~%s/../../../..%s/hooks", getpwuid(geteuid())->pw_name,
					  scene.request.workspace);
	AUTO_FREE char *installed =
		xasprintf("%%(prefix)/../../..%s/hooks", scene.request.workspace);

	make_project();
	configure("core.hooksPath", named);
	assert_right("work/hooks/x", "read");
	configure("core.hooksPath", installed);
	assert_right("work/hooks/x", "read");
	configure("core.hooksPath", ":(optional)link/../hooks");
	assert_right("work/t/hooks/x", "read");
	assert_right("work/t/deep/x", "write");
	assert_right("work/link/.cgfence-pin", "read");
	configure("core.hooksPath", ".");
	assert_right("work/pre-commit", "read");
	assert_right("work/README", "write");
}

TEST(any_key_may_name_a_script)
{
	static const struct {
		const char *key;
		struct example example;
		const char *right;
	} cases[] = {
		{ "hook.lint.command", { "t/new", "t/new" }, "read" },
		{ "pager.log", { "t/new", "t/new" }, "read" },
		{ "alias.a", { "!t/new", "t/new" }, "read" },
		{ "alias.a", { "rebase -x t/x", "t/x" }, "read" },
		{ "alias.a", { "log -- t/x", "t/x" }, "write" },
		{ "remote.a.url", { "ext::t/new %S", "t/new" }, "read" },
		{ "init.templateDir", { "~/work/new", "new/config" }, "read" },
		{ "future.key", { "t/x --flag", "t/x" }, "read" },
		{ "future.key", { "t/lib.py", "t/lib.py" }, "read" },
		{ "future.key", { "sh t/new", "t/new" }, "read" },
		{ "future.key", { "t/data.txt", "t/data.txt" }, "write" },
		{ "future.key", { "refs/heads/main", "refs/heads/main" }, "write" },
		{ "commit.template", { "t/data.txt", "t/data.txt" }, "write" },
	};

	make_project();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		configure(cases[i].key, cases[i].example.text);
		check(&cases[i].example, cases[i].right);
	}
	scene_file(".gitconfig", "[include]\npath = more");
	scene_file("more", "[diff \"x\"]\ntextconv = t/mine");
	scene_load("version: 1");
	assert_right("work/t/mine", "read");
}

TEST(a_hooks_text_is_followed)
{
	static const struct example examples[] = {
		{ "#!/bin/sh\nexec \"$(dirname \"$0\")/../../t/new\" \"$@\"", "t/new" },
		{ "top=$(cd \"${0%/*}/../..\" && pwd)\n. \"$top/t/new\"", "t/new" },
		{ "if true; then\n\tt/new \\\n a || exit 1\nfi", "t/new" },
		{ "case $1 in\na) t/new ;;\nesac", "t/new" },
		{ "for part in parts.d/*.sh; do . \"$part\"; done", "parts.d/new.sh" },
		{ "run-parts parts", "parts/new" },
		{ "(cd t; true); ./first", "t/third" },
		{ "PATH=t:$PATH\nx", "t/x" },
		{ "#!/usr/bin/env python3\nrun([\"t/x\", \"t/data.txt\"])", "t/x" },
		{ "ARGS=(hook-impl --config=ci/hooks.yaml --hook-type=pre-commit)",
		  "ci/hooks.yaml" },
	};

	make_project();
	scene_file("work/first", "sh t/second");
	scene_file("work/t/second", "t/third");
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		hook(examples[i].text);
		check(&examples[i], "read");
	}
}

TEST(what_a_hook_only_mentions_stays_editable)
{
	static const struct example examples[] = {
		{ "# t/x\necho t/x; shellcheck t/x; git add t/x; [ -x t/x ]", "t/x" },
		{ "cat <<-END\n\tt/x\n\tEND", "t/x" },
		{ "case $1 in\nt/x|t/y) ;;\nt/x) ;;\nesac", "t/x" },
		{ "if [[ -n $1 || t/x -nt a ]]; then :; fi", "t/x" },
		{ "files=(t/x t/y); n=$((t/x))", "t/x" },
		{ "some-linter t/lib.py >t/lib.py", "t/lib.py" },
		{ "sed s/a/b/ t/lib.py; awk '{ print }' t/lib.py", "t/lib.py" },
		{ "make check", "Makefile" },
		{ "npm test", "package.json" },
		{ "node_modules/.bin/lint", "node_modules/.bin/lint" },
		{ ". .venv/bin/activate", ".venv/bin/activate" },
		{ "py3/bin/lint", "py3/bin/lint" },
	};

	make_project();
	scene_file("work/py3/pyvenv.cfg", "");
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		hook(examples[i].text);
		check(&examples[i], "write");
	}
	hook("t/bin/lint");
	assert_right("work/t/pyvenv.cfg", "read");
	scene_shell("chmod -x work/.git/hooks/pre-commit");
	scene_load("version: 1");
	assert_right("work/t/bin/lint", "write");
}

TEST(the_commands_in_settings_are_followed)
{
	static const struct {
		const char *file;
		struct example example;
	} cases[] = {
		{ "work/.envrc", { "source_env t/new", "t/new" } },
		{ "work/.envrc", { "use flake", "flake.nix" } },
		{ "work/.claude/settings.json",
		  { "{\"permissions\": {\"allow\": [\"t/other\"]}, \"hooks\": {\"Stop\": "
		    "[{\"hooks\": [{\"command\": \"\\\"$CLAUDE_PROJECT_DIR\\\"/t/n\\u00e9w\"}]}]}}",
		    "t/néw" } },
		{ "work/.claude/settings.local.json",
		  { "\xef\xbb\xbf{\"apiKeyHelper\": \"t/new\"}", "t/new" } },
		{ ".claude/settings.json",
		  { "{\"statusLine\": {\"command\": \"t/new\"}}", "t/new" } },
		{ ".claude.json",
		  { "{\"mcpServers\": {\"a\": {\"command\": \"t/new\"}}}", "t/new" } },
		{ "work/.mcp.json",
		  { "{\"mcpServers\": {\"a\": {\"args\": [\"new.js\", \"data.txt\"], \"cwd\": "
		    "\"t\", \"command\": \"node\"}}}",
		    "t/new.js" } },
		{ "work/.codex/config.toml",
		  { "model = 'a' # it's\n[mcp_servers.a]\ncommand = 'sh'\nargs = "
		    "[\n'new',\n]\n[mcp_servers.b]\ncommand = \"cat\"\nargs = [\"t/other\"]",
		    "new" } },
		{ "work/opencode.json",
		  { "{\"mcp\": {\"a\": {\"command\": [\"sh\", \"new\"]}}}", "new" } },
		{ "work/.vscode/tasks.json",
		  { "{ // a comment\n\"tasks\": [{\"label\": \"a\", \"command\": "
		    "\"${workspaceFolder}/t/new\"}, {\"command\": \"t/other\"}, {\"dependsOn\": "
		    "[\"a\"], \"runOptions\": {\"runOn\": \"folderOpen\"},},]}",
		    "t/new" } },
		{ "work/.hg/hgrc", { "[hooks]\npre-status.x = python:t/lib.py:main", "t/lib.py" } },
		{ "work/.pre-commit-config.yaml",
		  { "repos:\n- hooks:\n  - {entry: new, language: script}\n  - {entry: t/other, "
		    "language: pygrep}",
		    "new" } },
		{ "work/lefthook-local.yml",
		  { "pre-commit:\n  jobs:\n  - run: t/new {files}", "t/new" } },
		{ "work/lefthook.yml", { "extends: [t/more.yml]", "t/more.yml" } },
		{ "work/lint-staged.config.js",
		  { "export default { '*.c': ['t/x --fix'] }", "t/x" } },
	};

	make_project();
	hook("true");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		scene_file(cases[i].file, cases[i].example.text);
		scene_load("version: 1");
		check(&cases[i].example, "read");
		assert_int_equal(unlink(scene_path(cases[i].file)), 0);
		scene_load("version: 1");
		check(&cases[i].example, "write");
	}
}

TEST(a_folder_of_the_path_is_protected)
{
	make_project();
	scene_link("bin/tool", "../work/t/x");
	strlist_adopt(&scene.request.environment,
		      xasprintf("PATH=%s/bin:%s/work/bin:.:node_modules/.bin:.venv/bin", scene.home,
				scene.home));
	hook("tool");
	assert_right("work/bin/ls", "read");
	assert_right("work/t/x", "read");
	assert_right("work/ls", "write");
	assert_right("work/node_modules/.bin/ls", "write");
	assert_right("work/.venv/bin/ls", "write");
}

static bool is_reported(const char *path)
{
	return find_path_rule(&scene.policy, RULE_REPORT, scene_path(path), false) != NULL;
}

TEST(a_tools_files_are_protected_once_it_is_active)
{
	static const struct {
		const char *path, *activation;
	} cases[] = {
		{ "work/.pre-commit-config.yaml", "cp t/x .git/hooks/pre-push" },
		{ "work/lefthook-local.toml", "git config hook.a.command true" },
		{ "work/.lintstagedrc.json",
		  "mkdir -p h; cp t/x h/pre-commit; git config core.hooksPath h" },
		{ "work/mise.local.toml", "mkdir -p ~/.local/share/mise" },
		{ "work/.tool-versions", "mkdir ~/.asdf" },
		{ "work/rust-toolchain.toml", "mkdir ~/.rustup" },
	};

	make_project();
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *script = xasprintf("cd work; %s", cases[i].activation);

		scene_shell("rm -rf work/.git/hooks/* .local/share/mise; cp config work/.git");
		scene_load("version: 1");
		assert_right(cases[i].path, "write");
		assert_true(is_reported(cases[i].path));
		scene_shell(script);
		scene_load("version: 1");
		assert_right(cases[i].path, "read");
		scene_load("without: [unasked]");
		assert_right(cases[i].path, "write");
	}
}

TEST(ordinary_files_and_clones_stay_writable)
{
	static const char *const ordinary[] = {
		"work/Makefile",
		"work/package.json",
		"work/CLAUDE.md",
		"work/flake.nix",
		"work/.github/workflows/ci.yml",
		"work/clone/.pre-commit-config.yaml",
		"work/clone/.vscode/tasks.json",
		"work/clone/lefthook.yml",
		"work/.hg/dirstate",
	};

	make_project();
	hook("make check");
	for (size_t i = 0; i < COUNT_OF(ordinary); i++)
		assert_right(ordinary[i], "write");
	assert_right("work/a/.hg/hgrc", "read");
	assert_right("work/.jj/repo/config.toml", "read");
	assert_right("work/.dir-locals.el", "read");
	assert_true(is_reported("work/Makefile"));
	assert_true(is_reported("work/clone/.vscode"));
	assert_false(is_reported("work/package.json"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(every_spelling_of_a_script_is_protected),
		SCENE_TEST(a_path_may_start_at_a_named_home_or_gits_prefix),
		SCENE_TEST(any_key_may_name_a_script),
		SCENE_TEST(a_hooks_text_is_followed),
		SCENE_TEST(what_a_hook_only_mentions_stays_editable),
		SCENE_TEST(the_commands_in_settings_are_followed),
		SCENE_TEST(a_folder_of_the_path_is_protected),
		SCENE_TEST(a_tools_files_are_protected_once_it_is_active),
		SCENE_TEST(ordinary_files_and_clones_stay_writable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
