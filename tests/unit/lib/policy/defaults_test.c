/* What is loaded when no policy is named, and the shipped presets. */
#include <sys/stat.h>

#include "explain/evaluator.h"
#include "policy/parse/load.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/claude_projects.h"
#include "policy/resolve/history.h"
#include "policy/trust.h"
#include "support/scene.h"

#include "support/testing.h"

static void trust_workspace(void)
{
	AUTO_POLICY_SET struct policy_set set = { 0 };

	strlist_adopt(&scene.request.policies, workspace_policy_path(scene.request.workspace));
	assert_int_equal(policy_set_load(&set, &scene.request, &scene.notes, &scene.error), 0);
	assert_int_equal(trust_grant(scene.home, scene.request.workspace, &set, &scene.error), 0);
	strlist_done(&scene.request.policies);
}

static const char *right_by_default(const char *path)
{
	if (scene_resolve() < 0)
		fail_msg("%s", scene.error.text);
	return scene_right(path);
}

TEST(a_workspaces_policy_counts_only_as_it_was_trusted)
{
	scene_file("work/.cgfence.yaml", "extends: team.yaml");
	scene_file("work/team.yaml", "files: {read: /a}");
	assert_string_equal(right_by_default("/a"), "none");
	assert_contains(scene_notes(), "may be anyone's");
	trust_workspace();
	assert_string_equal(right_by_default("/a"), "read");
	assert_string_equal(scene_notes(), "");
	assert_right("work/team.yaml", "read");

	scene_file("work/team.yaml", "files: {read: [/a, /b]}");
	assert_string_equal(right_by_default("/b"), "none");
	assert_contains(scene_notes(), "has changed since");
	trust_workspace();
	assert_string_equal(right_by_default("/b"), "read");
	scene_file("work/.cgfence.yaml", "not: [even valid");
	assert_string_equal(right_by_default("/b"), "none");
}

TEST(trust_is_for_one_folder_and_can_be_withdrawn)
{
	scene_file("work/.cgfence.yaml", "files: {read: /a}");
	scene_file("twin/.cgfence.yaml", "files: {read: /a}");
	scene_link("link", "work");
	trust_workspace();
	scene_workspace("twin");
	assert_string_equal(right_by_default("/a"), "none");
	scene_workspace("link");
	assert_string_equal(right_by_default("/a"), "read");
	assert_int_equal(trust_forget(scene.home, scene_path("work"), &scene.error), 0);
	assert_string_equal(right_by_default("/a"), "none");
}

static void install(const char *program)
{
	scene_file(program, "");
	assert_int_equal(chmod(scene_path(program), 0755), 0);
}

TEST(an_agent_gets_its_preset_and_its_install)
{
	install("npm/lib/node_modules/@openai/codex/bin/codex.js");
	install("nvm/bin/node");
	scene_link("npm/bin/codex", "../lib/node_modules/@openai/codex/bin/codex.js");
	strlist_adopt(&scene.request.environment, xasprintf("PATH=%s", scene_path("nvm/bin")));
	AUTO_FREE char *search_path = xasprintf("/nowhere:%s", scene_path("npm/bin"));
	scene.request.command = program_on_path("codex", search_path);

	assert_string_equal(right_by_default("npm/lib/node_modules/@openai/sibling/a"), "read");
	assert_right("nvm/bin/node", "read");
	assert_right("npm/etc/npmrc", "none");
	assert_string_equal(scene.policy.name, "codex");
	assert_string_equal(scene.policy.agent, "codex");
	scene_load("version: 1");
	assert_null(scene.policy.agent);
	assert_right("npm/lib/node_modules/@openai/sibling/a", "none");
}

TEST(a_planted_agent_opens_nothing)
{
	install("secret/node_modules/x");
	scene_link("work/claude", "../secret/node_modules/x");
	scene.request.command = program_on_path(scene_path("work/claude"), NULL);
	assert_string_equal(right_by_default("secret/node_modules/x"), "none");
	assert_contains(scene_notes(), "a sandbox could have made");
}

TEST(an_agents_arguments_go_to_that_agent_only)
{
	scene_file(".config/cgfence/policies/codex.yaml", "extends: codex\nargs: --mine");
	scene_load("extends: codex");
	assert_int_equal(scene.policy.args.count, 0);
	scene.request.command = xstrdup("/usr/bin/codex");
	scene_load("extends: codex");
	assert_int_equal(scene.policy.args.count, 1);
}

TEST(presets_open_state_and_caches_but_nothing_that_runs_later)
{
	static const char *const cases[][3] = {
		{ "claude-code", ".claude/projects/a/b.jsonl", "none" },
		{ "claude-code", ".claude/ide/1234.lock", "none" },
		{ "claude-code", ".claude/skills/a/.env", "deny" },
		{ "claude-code", ".claude/sessions/1.abc.key", "deny" },
		{ "claude-code", ".claude/sessions/1.json", "write" },
		{ "claude-code", ".claude/.credentials.json", "write" },
		{ "claude-code", ".claude.json", "read" },
		{ "claude-code", ".claude/settings.json", "read" },
		{ "claude-code", ".claude/.config.json", "read" },
		{ "claude-code", ".claude/skills/a/hooks.json", "read" },
		{ "claude-code", ".claude/session-env/id/hook.sh", "read" },
		{ "claude-code", ".claude/unheard-of", "none" },
		{ "claude-code", ".mcp.json", "read" },
		{ "claude-code", ".codex/auth.json", "none" },
		{ "codex", ".codex/sandboxed/state_5.sqlite-wal", "write" },
		{ "codex", ".codex/memories_1.sqlite", "deny" },
		{ "codex", ".codex/memories/MEMORY.md", "read" },
		{ "codex", ".codex/.credentials.json", "none" },
		{ "codex\nwithout: [codex-databases, CODEX_SQLITE_HOME]", ".codex/state_5.sqlite",
		  "write" },
		{ "codex", ".codex/auth.json", "write" },
		{ "codex", ".codex/config.toml", "read" },
		{ "codex", ".codex/work.config.toml", "read" },
		{ "codex", ".codex/.env", "deny" },
		{ "codex", ".codex/packages/codex", "read" },
		{ "gemini", ".gemini/tmp/a/logs.json", "write" },
		{ "gemini", ".gemini/tmp/bin/rg", "read" },
		{ "gemini", ".gemini/tmp/a/memory/MEMORY.md", "read" },
		{ "gemini", ".gemini/history/a/.git/config", "read" },
		{ "gemini", ".gemini/.env", "deny" },
		{ "gemini", ".gemini/mcp-oauth-tokens.json", "none" },
		{ "base", ".config/fish/config.fish", "read" },
		{ "base", ".config/fish/fish_variables", "deny" },
		{ "base", ".config/git/cookies", "none" },
		{ "node", ".nvm/versions/node/v22.0.0/etc/npmrc", "hide" },
		{ "browser", ".cache/ms-playwright/mcp-chrome/Default/Cookies", "none" },
		{ "git-ssh", ".ssh/known_hosts", "read" },
		{ "git-ssh", ".ssh/id_ed25519.pub", "read" },
		{ "git-ssh", ".ssh/id_ed25519", "hide" },
		{ "node", ".npm/_cacache/a", "read" },
		{ "node", ".npm/_npx/a", "read" },
		{ "node", ".npmrc", "hide" },
		{ "python", ".cache/pip/a", "read" },
		{ "python", ".local/bin/a", "read" },
		{ "python", ".config/pip/pip.conf", "hide" },
		{ "rust", ".cargo/registry/a", "read" },
		{ "rust", ".cargo/bin/cc", "read" },
		{ "rust", ".cargo/config.toml", "read" },
		{ "rust", ".cargo/credentials.toml", "hide" },
		{ "go", "go/pkg/mod/a", "read" },
		{ "go", "go/bin/a", "read" },
		{ "go", ".cache/other", "none" },
		{ "browser", ".cache/ms-playwright/a", "read" },
		{ "gpu", "/dev/nvidia0", "write" },
		{ "read-only", "work/a", "read" },
		{ "strict", "work/.env.example", "deny" },
		{ "strict", "work/a/.git/hooks/x", "read" },
		{ "strict", "work/a/.git/index", "write" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *text = xasprintf("extends: %s", cases[i][0]);

		scene_load(text);
		if (strcmp(scene_right(cases[i][1]), cases[i][2]) != 0)
			fail_msg("%s: %s: %s", cases[i][0], cases[i][1], scene_right(cases[i][1]));
	}
}

TEST(all_presets_compile_together_without_a_note)
{
	scene_file("work/.git/config", "");
	strlist_add(&scene.request.environment, "SSH_AUTH_SOCK=/run/agent");
	scene_load("extends: [claude-code, codex, gemini, git-ssh, node, python, rust, go, "
		   "java, browser, gpu, git-sign, strict]");
	assert_string_equal(scene_notes(), "");
	if (judge_policy(&scene.policy, &scene.error) < 0)
		fail_msg("%s", scene.error.text);
}

TEST(a_variable_moves_a_preset_and_has_a_default)
{
	strlist_adopt(&scene.request.environment, xasprintf("CARGO_HOME=%s", scene_path("moved")));
	scene_load("extends: rust\nfiles: {read: '${env:NO:-/srv/*}'}");
	assert_right("moved/registry/a", "read");
	assert_right("moved/credentials.toml", "hide");
	assert_right(".cargo/registry/a", "none");
	assert_right("/srv/*", "read");
	assert_right("/srv/a", "none");
}

TEST(making_a_state_folder_casts_no_doubt_on_links_in_it)
{
	scene_file(".claude/a", "");
	scene_load("extends: claude-code");
	assert_int_equal(history_record(&scene.policy, &scene.error), 0);
	scene_link(".claude/settings.json", "../dotfiles/settings.json");
	scene_load("extends: claude-code");
	assert_right("dotfiles/settings.json", "read");
}

static const char *right_to_memory(const char *project, const char *suffix)
{
	AUTO_FREE char *name = claude_project_name(scene_path(project));
	AUTO_FREE char *path = xasprintf(".claude/projects/%s%s/memory/MEMORY.md", name, suffix);

	return scene_right(path);
}

TEST(claude_code_has_this_projects_memory_and_no_others)
{
	scene_shell(
		"cd work; git init -q; git -c user.name=a -c user.email=a@example.org commit -q "
		"--allow-empty -m a; git worktree add -q ../linked; mkdir -p sub/deep");
	scene_workspace("linked");
	scene_load("extends: claude-code");
	assert_string_equal(right_to_memory("linked", ""), "write");
	assert_string_equal(right_to_memory("work", ""), "write");
	assert_string_equal(right_to_memory("work", "--claude-worktrees-fix"), "write");
	assert_string_equal(right_to_memory("work-two", ""), "none");

	scene_workspace("work/sub");
	strlist_adopt(&scene.request.environment, xasprintf("PWD=%s", scene_path("work/sub/deep")));
	scene_load("extends: claude-code");
	assert_string_equal(right_to_memory("work", ""), "write");
	assert_string_equal(right_to_memory("work/sub/deep", ""), "write");

	scene.request.copy_mapping.from = xstrdup(scene_path("work"));
	scene.request.copy_mapping.to = xstrdup(scene_path("copy"));
	scene_load("extends: claude-code");
	assert_string_equal(right_to_memory("copy", ""), "write");
	assert_string_equal(right_to_memory("copy/sub", ""), "write");
	assert_string_equal(right_to_memory("work", ""), "none");
}

TEST(a_forged_pointer_opens_no_other_projects_memory)
{
	scene_shell("git init -q other; echo gitdir: ../other/.git >work/.git");
	scene_load("extends: claude-code");
	assert_string_equal(right_to_memory("other", ""), "none");
}

TEST(a_project_is_named_as_claude_code_names_it)
{
	char long_path[220] = "/";

	assert_text(claude_project_name("/a/\xc3\xa9\xf0\x9f\x98\x80_B.c"), "-a-----B-c");
	memset(long_path + 1, 'a', 210);
	AUTO_FREE char *name = claude_project_name(long_path);
	assert_string_equal(name + 199, "a-djaaup");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_workspaces_policy_counts_only_as_it_was_trusted),
		SCENE_TEST(trust_is_for_one_folder_and_can_be_withdrawn),
		SCENE_TEST(an_agent_gets_its_preset_and_its_install),
		SCENE_TEST(a_planted_agent_opens_nothing),
		SCENE_TEST(an_agents_arguments_go_to_that_agent_only),
		SCENE_TEST(presets_open_state_and_caches_but_nothing_that_runs_later),
		SCENE_TEST(all_presets_compile_together_without_a_note),
		SCENE_TEST(a_variable_moves_a_preset_and_has_a_default),
		SCENE_TEST(making_a_state_folder_casts_no_doubt_on_links_in_it),
		SCENE_TEST(claude_code_has_this_projects_memory_and_no_others),
		SCENE_TEST(a_forged_pointer_opens_no_other_projects_memory),
		SCENE_TEST(a_project_is_named_as_claude_code_names_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
