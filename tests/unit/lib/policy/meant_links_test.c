/* Which links a grant follows, by where they lie and how the rule came to them. */
#include <sys/stat.h>
#include <unistd.h>

#include "policy/resolve/agent.h"
#include "support/scene.h"

#include "support/testing.h"

static void make_checkout(const char *top)
{
	AUTO_FREE char *script = xasprintf("git init -q --template= %s; mkdir %s/sub", top, top);

	scene_shell(script);
}

TEST(a_checkouts_link_opens_neither_a_tree_nor_a_file)
{
	make_checkout("clone");
	scene_link("clone/.mailmap", "/");
	scene_link("clone/.gitignore", "../.bash_history");
	scene_link("clone/.gitattributes", ".env");
	scene_workspace("clone/sub");
	scene_load("version: 1");
	assert_right("other/a", "none");
	assert_right(".bash_history", "none");
	assert_right("clone/.env", "none");
	assert_right("clone/.gitmodules", "read");
	assert_int_equal(scene.notes.count, 3);
	assert_contains(scene_notes(), "lies in a checkout, which may have brought it; if you mean "
				       "/, name that with --read");
}

TEST(naming_a_checkouts_link_does_not_make_it_the_users)
{
	make_checkout("clone");
	scene_link("clone/docs", "../secret");
	scene_link("clone/out", "private");
	scene_link("shortcut", "clone");
	strlist_add(&scene.request.read, scene_path("clone/docs"));
	scene_load("files: {read: [~/shortcut/docs, ~/shortcut/sub], write: ~/shortcut/out}");
	assert_right("secret/a", "none");
	assert_right("clone/private/a", "none");
	assert_right("clone/sub/a", "read");
	scene_workspace("clone/docs");
	assert_refused("version: 1", "lies in a checkout");
}

TEST(an_archive_above_the_workspace_opens_nothing)
{
	scene_link("unpacked/CLAUDE.md", "../notes/private.md");
	scene_link("unpacked/.cargo", "../other");
	scene_link("unpacked/docs", "..");
	scene_link("unpacked/samples", "../.tool");
	scene_link("unpacked/lib", "../client");
	scene_link("unpacked/data", "../disk");
	scene_workspace("unpacked/sub");
	scene_load("extends: [claude-code, rust]\n"
		   "files: {read: [../lib, ~/unpacked/docs, ~/unpacked/samples, ~/unpacked/data]}");
	assert_right("notes/private.md", "none");
	assert_right("other/config", "none");
	assert_right("client/a", "none");
	assert_right(".tool/token", "none");
	assert_right("disk/a", "read");
	assert_contains(scene_notes(), "may have come with the project");
	assert_contains(scene_notes(), "would open the home or its settings");
}

TEST(instructions_may_link_to_one_another)
{
	static const char *const presets[] = { "claude-code", "codex", "gemini" };

	make_checkout("clone");
	scene_link("clone/CLAUDE.md", "AGENTS.md");
	scene_link("clone/GEMINI.md", "AGENTS.md");
	scene_workspace("clone/sub");
	for (size_t i = 0; i < COUNT_OF(presets); i++) {
		AUTO_FREE char *text = xasprintf("extends: %s", presets[i]);

		scene_load(text);
		assert_right("clone/AGENTS.md", "read");
		assert_string_equal(scene_notes(), "");
	}
}

TEST(a_rule_for_one_file_never_becomes_a_tree)
{
	make_checkout("clone");
	scene_file("clone/.mailmap/a", "");
	scene_file("folder/a", "");
	scene_link(".bashrc", "folder");
	scene_link("notes.txt", "folder");
	scene_link("todo.md", "made-later");
	scene_link("example.org", "site");
	scene_workspace("clone/sub");
	scene_load("files: {read: [~/notes.txt, ~/todo.md, ~/example.org]}");
	assert_right("clone/.mailmap/a", "none");
	assert_right("folder/a", "none");
	assert_right("made-later", "read");
	assert_right("made-later/a", "none");
	assert_right("site/a", "read");
	assert_contains(scene_notes(), "it names a file, but links to a folder");
}

TEST(dotfiles_work_however_they_are_kept)
{
	scene_shell("git init -q --template= .; git init -q --template= .claude");
	make_checkout("dotfiles");
	scene_link(".config", "dotfiles/config");
	scene_link("dotfiles/config/git/config", "config.work");
	scene_link(".bashrc", "dotfiles/bashrc");
	scene_link("dotfiles/bashrc", "shell/linux");
	scene_link("CLAUDE.md", "dotfiles/instructions");
	scene_link(".claude/skills", "../skills");
	scene_link(".zshrc", "store/files/.zshrc");
	scene_link("store/files/.zshrc", "../zshrc");
	scene_shell("chmod 1775 store; chmod 775 dotfiles");
	scene_load("extends: claude-code");
	assert_string_equal(scene_notes(), "");
	assert_right("dotfiles/config/git/config.work", "read");
	assert_right("dotfiles/shell/linux", "read");
	assert_right("dotfiles/instructions", "read");
	assert_right("skills/a", "read");
	assert_right("store/zshrc", "read");
	assert_right("dotfiles/other", "none");
}

TEST(a_linked_checkout_cannot_lead_out_of_itself)
{
	make_checkout("clone");
	scene_link(".claude/skills", "../clone/skills");
	scene_link("clone/skills", "../secret");
	scene_load("extends: claude-code");
	assert_right("secret/a", "none");
	assert_contains(scene_notes(), "lies in a checkout");
}

TEST(a_home_behind_a_link_works)
{
	scene_link("home/dev", "../disk/dev");
	scene_link("disk/dev/.bashrc", "dotfiles/bashrc");
	free(scene.request.home);
	scene.request.home = xstrdup(scene_path("home/dev"));
	scene_workspace("home/dev");
	scene_load("version: 1");
	scene_workspace("home/dev/work");
	scene_load("version: 1");
	assert_right("disk/dev/dotfiles/bashrc", "read");
	assert_right("disk/dev/work/a", "write");
}

TEST(a_folder_that_others_can_write_holds_no_link_to_follow)
{
	scene_link("sticky/link", "../a");
	scene_link("sticky/mine/link", "../../b");
	scene_link("open/mine/link", "../../c");
	scene_shell("chmod 1777 sticky; chmod 777 open");
	scene_load("files: {read: [~/sticky/link, ~/sticky/mine/link, ~/open/mine/link]}");
	assert_right("a", "none");
	assert_right("b", "read");
	assert_right("c", "none");
	assert_contains(scene_notes(), "lies in a folder that others can write");
}

static int enter(const char *as, const char *real)
{
	free(scene.request.entered_as);
	scene.request.entered_as = xstrdup(scene_path(as));
	scene_workspace(real);
	return scene_resolve();
}

TEST(changing_folder_through_a_checkouts_link_does_not_choose_the_workspace)
{
	make_checkout("clone");
	scene_link("clone/src", "../.config");
	scene_link("clone/packages/a", "../sub");
	scene_link("project", "clone");
	assert_true(enter("clone/src", ".config") < 0);
	assert_contains(scene.error.text, "name that with --workspace");
	assert_int_equal(enter("project/packages/a", "clone/sub"), 0);
}

TEST(an_agent_in_a_checkouts_packages_gets_those_and_no_others)
{
	make_checkout("clone");
	scene_shell("for top in clone secret; do mkdir -p $top/node_modules/a; "
		    "install /dev/null $top/node_modules/a/cli; done");
	scene_link("clone/node_modules/.bin/claude", "../a/cli");
	scene_link("clone/node_modules/.bin/codex", "../../../secret/node_modules/a/cli");
	scene_workspace("clone/sub");
	scene.request.command = program_on_path("claude", scene_path("clone/node_modules/.bin"));
	assert_int_equal(scene_resolve(), 0);
	assert_right("clone/node_modules/b", "read");
	free(scene.request.command);
	scene.request.command = program_on_path("codex", scene_path("clone/node_modules/.bin"));
	assert_int_equal(scene_resolve(), 0);
	assert_right("secret/node_modules/a/cli", "none");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_checkouts_link_opens_neither_a_tree_nor_a_file),
		SCENE_TEST(naming_a_checkouts_link_does_not_make_it_the_users),
		SCENE_TEST(an_archive_above_the_workspace_opens_nothing),
		SCENE_TEST(instructions_may_link_to_one_another),
		SCENE_TEST(a_rule_for_one_file_never_becomes_a_tree),
		SCENE_TEST(dotfiles_work_however_they_are_kept),
		SCENE_TEST(a_linked_checkout_cannot_lead_out_of_itself),
		SCENE_TEST(a_home_behind_a_link_works),
		SCENE_TEST(a_folder_that_others_can_write_holds_no_link_to_follow),
		SCENE_TEST(changing_folder_through_a_checkouts_link_does_not_choose_the_workspace),
		SCENE_TEST(an_agent_in_a_checkouts_packages_gets_those_and_no_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
