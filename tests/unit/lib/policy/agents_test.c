/* What is resolved for an agent beyond its preset's plain rules. */
#include "policy/resolve/codex_worktrees.h"
#include "support/scene.h"

#include "support/testing.h"

static const char *name_with(const char *first, const char *second)
{
	strlist_done(&scene.request.policies);
	strlist_add(&scene.request.policies, first);
	if (second)
		strlist_add(&scene.request.policies, second);
	assert_int_equal(scene_resolve(), 0);
	return scene.policy.name;
}

TEST(an_agents_preset_joins_shipped_presets_alone)
{
	scene.request.command = xstrdup("/usr/bin/claude");
	assert_string_equal(name_with("node", NULL), "node+claude-code");
	assert_string_equal(scene.policy.agent, "claude");
	assert_string_equal(name_with("node", "claude-code"), "node+claude-code");
	assert_string_equal(name_with("node", "base"), "node+base");
	assert_string_equal(name_with("codex", NULL), "codex");
	scene_file(".config/cgfence/policies/mine.yaml", "extends: node");
	scene_file(".config/cgfence/policies/go.yaml", "extends: go");
	assert_string_equal(name_with("mine", "node"), "mine+node");
	assert_string_equal(name_with("go", NULL), "go");
}

TEST(linked_skills_can_be_read_and_not_changed)
{
	scene_file("dotfiles/a/SKILL.md", "");
	scene_file("stow/b/SKILL.md", "");
	scene_file("work/skill/SKILL.md", "");
	scene_link(".claude/skills/a", "../../dotfiles/a");
	scene_link(".claude/skills/b/SKILL.md", "../../../stow/b/SKILL.md");
	scene_link(".claude/skills/own", "../../work/skill");
	scene_link(".claude/skills/unpacked/notes", "../../../private");
	scene_link(".claude/skills/home", "../..");
	scene_link(".codex/skills/c", "../../dotfiles/c");
	scene_load("extends: claude-code");
	assert_right("dotfiles/a/SKILL.md", "read");
	assert_right("dotfiles/a/.env", "deny");
	assert_right("stow/b/SKILL.md", "read");
	assert_right("work/skill/SKILL.md", "read");
	assert_right("work/other", "write");
	assert_right("private/a", "none");
	assert_right("dotfiles/c/SKILL.md", "none");
	scene_load("extends: codex");
	assert_right("dotfiles/c/SKILL.md", "read");
	assert_right("dotfiles/a/SKILL.md", "none");
}

TEST(a_workspace_that_is_a_plugin_stays_writable)
{
	AUTO_FREE char *known = xasprintf(
		"{\"a\": {\"source\": {\"source\": \"directory\"}, \"installLocation\": \"%s\"},"
		" \"b\": {\"source\": {\"source\": \"directory\"}, \"installLocation\": \"%s\"}}",
		scene_path("work"), scene_path("private"));

	scene_file(".claude/plugins/known_marketplaces.json", known);
	scene_file("work/.claude-plugin/marketplace.json", "{}");
	scene_file("private/a", "");
	scene_load("extends: claude-code");
	assert_right("work/hooks/hooks.json", "read");
	assert_right("work/README", "write");
	assert_right("private/a", "none");
}

TEST(codex_has_this_repositorys_worktrees_and_no_others)
{
	char *const asking[] = { "/bin/codex", "exec", "--worktree", NULL };
	char *const prompting[] = { "codex", "--", "--worktree", NULL };

	unsetenv("CODEX_HOME");
	assert_null(codex_worktrees_wanted(prompting, scene.home));
	strlist_adopt(&scene.request.write, codex_worktrees_wanted(asking, scene.home));
	scene_shell(
		"cd work; git init -q; git -c user.name=a -c user.email=a@example.org commit -q "
		"--allow-empty -m a; git worktree add -q --detach ../.codex/worktrees/1/work");
	scene_file(".codex/worktrees/2/work/.git", "gitdir: /elsewhere\n");
	scene_load("extends: codex");
	assert_right(".codex/worktrees/1/work/a", "write");
	assert_right(".codex/worktrees/new/work/a", "write");
	assert_right(".codex/worktrees/new/work/.envrc", "read");
	assert_right(".codex/worktrees/2/work/a", "deny");
	assert_right(".codex/worktrees/new/other/a", "deny");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(an_agents_preset_joins_shipped_presets_alone),
		SCENE_TEST(linked_skills_can_be_read_and_not_changed),
		SCENE_TEST(a_workspace_that_is_a_plugin_stays_writable),
		SCENE_TEST(codex_has_this_repositorys_worktrees_and_no_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
