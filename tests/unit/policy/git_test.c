#include "cgfence/limits.h"
#include "policy/gitconfig.h"
#include "support/scene.h"

#include "support/testing.h"

/* main has the submodule libs/sub and the linked worktree tree; other is unrelated. */
static void make_repositories(void)
{
	scene_file(".gitconfig", "[user]\nname = A\nemail = a@example.org\n"
				 "[protocol]\nallow = always\n[init]\ndefaultBranch = main\n");
	scene_shell("for name in main other; do\n"
		    "  git init -q $name; git -C $name commit -q --allow-empty -m first\n"
		    "done\n"
		    "git -C main submodule -q add ../other libs/sub\n"
		    "git -C main worktree add -q ../tree\n"
		    "git -C other worktree add -q ../other-tree\n"
		    "mkdir -p main/a/b");
}

static void enter(const char *workspace)
{
	scene_workspace(workspace);
	scene_load("version: 1");
}

TEST(a_checkout_keeps_what_git_would_run)
{
	static const char *const protected[] = {
		"main/.git/config",
		"main/.git/config.worktree",
		"main/.git/hooks/pre-commit",
		"main/.git/commondir",
		"main/.git/worktrees/tree/commondir",
		"main/.git/worktrees/tree/gitdir",
		"main/.git/worktrees/tree/config.worktree",
		"main/.git/modules/libs/sub/config",
		"main/.git/modules/new/hooks/x",
		"main/libs/sub/.git",
	};
	static const char *const ordinary[] = {
		"main/.git/index",
		"main/.git/refs/heads/config",
		"main/.git/worktrees/new/commondir",
		"main/.git/modules/libs/sub/refs/heads/main",
		"main/clone/.git/config",
		"main/new-tree/.git",
	};

	make_repositories();
	enter("main");
	assert_string_equal(scene_notes(), "");
	for (size_t i = 0; i < COUNT_OF(protected); i++)
		assert_right(protected[i], "read");
	for (size_t i = 0; i < COUNT_OF(ordinary); i++)
		assert_right(ordinary[i], "write");
	assert_right("tree/a", "none");
}

TEST(a_folder_of_a_checkout_can_commit)
{
	make_repositories();
	enter("main/a/b");
	assert_right("main/.git/index", "write");
	assert_right("main/.git/config", "read");
	assert_right("main", "read");
	assert_right("main/a", "read");
	assert_right("main/a/.gitignore", "read");
	assert_right("main/a/sibling.c", "none");
}

TEST(a_linked_worktree_can_commit)
{
	make_repositories();
	enter("tree");
	assert_right("main/.git/objects/ab", "write");
	assert_right("main/.git/worktrees/tree/index", "write");
	assert_right("main/.git/worktrees/tree/commondir", "read");
	assert_right("main/.git/hooks/x", "read");
	assert_right("tree/.git", "read");
	assert_right("main/a.c", "none");
}

TEST(a_submodule_can_commit)
{
	make_repositories();
	enter("main/libs/sub");
	assert_right("main/.git/modules/libs/sub/index", "write");
	assert_right("main/.git/modules/libs/sub/config", "read");
	assert_right("main/libs/sub/.git", "read");
	assert_right("main/.git/index", "none");
}

TEST(a_planted_pointer_opens_no_other_project)
{
	static const char *const plants[] = {
		"echo 'gitdir: ../other/.git' > work/.git",
		"echo 'gitdir: ../other/.git/worktrees/other-tree' > work/.git",
		"ln -s ../other/.git work/.git",
		"git init -q work; echo ../../other/.git > work/.git/commondir",
		"cp -r other/.git/worktrees work; echo 'gitdir: worktrees/other-tree' > work/.git\n"
		"echo ~/work/.git > work/worktrees/other-tree/gitdir\n"
		"echo ~/other/.git > work/worktrees/other-tree/commondir",
	};

	make_repositories();
	for (size_t i = 0; i < COUNT_OF(plants); i++) {
		scene_shell("rm -rf work; mkdir work");
		scene_shell(plants[i]);
		enter("work");
		assert_right("other/.git/index", "none");
		assert_true(i > 2 || scene.notes.count == 1);
	}
}

TEST(a_repository_of_the_whole_home_is_not_granted)
{
	make_repositories();
	scene_shell("git init -q; git commit -q --allow-empty -m first; git worktree add -q dots");
	enter("work");
	assert_right(".git/index", "none");
	enter("dots");
	assert_right(".git/index", "none");
}

TEST(a_written_folders_repository_is_protected_too)
{
	make_repositories();
	strlist_add(&scene.request.write, scene_path("other"));
	enter("main");
	assert_right("other/.git/index", "write");
	assert_right("other/.git/hooks/x", "read");
}

TEST(what_the_configuration_points_to_is_protected)
{
	make_repositories();
	scene_shell("git -C main config core.hooksPath .husky/_\n"
		    "git -C main config include.path ../team.inc\n"
		    "git -C main config --add include.path ~/secret\n"
		    "git config -f main/team.inc 'includeIf.onbranch:x.path' deeper.inc\n"
		    "git config -f main/deeper.inc include.path team.inc\n"
		    "mkdir -p main/.git/hooks; ln -s ../../check.sh main/.git/hooks/pre-commit\n"
		    "git config --global include.path '~/private/work.inc'\n"
		    "mkdir private; git config -f private/work.inc core.excludesFile ~/ignored\n"
		    "git config --global core.hooksPath .githooks");
	enter("main");
	assert_right("main/.husky/pre-commit", "read");
	assert_right("main/.githooks/pre-commit", "read");
	assert_right("main/team.inc", "read");
	assert_right("main/deeper.inc", "read");
	assert_right("main/check.sh", "read");
	assert_right("main/other.sh", "write");
	assert_right("private/work.inc", "read");
	assert_right("ignored", "read");
	assert_right("secret", "none");
}

TEST(settings_that_the_environment_moves_stay_readable)
{
	strlist_adopt(&scene.request.environment,
		      xasprintf("XDG_CONFIG_HOME=%s", scene_path("xdg")));
	strlist_add(&scene.request.environment, "GIT_CONFIG_GLOBAL=/dev/null");
	scene_file("xdg/git/config", "[include]\npath = more\n[core]\nhooksPath = /dev/null");
	enter("work");
	assert_right("xdg/git/config", "read");
	assert_right("xdg/git/more", "read");
	assert_right("xdg/git/credentials", "none");
	assert_right("/dev/null", "write");
}

TEST(an_endless_repository_is_refused)
{
	scene_file("work/.git/config", "");
	for (int i = 0; i < LIMIT_GIT_DIRS; i++) {
		AUTO_FREE char *path = xasprintf("work/.git/worktrees/%d/commondir", i);

		scene_file(path, "../..");
	}
	assert_refused("version: 1", "git worktree prune");
}

TEST(configuration_is_read_as_git_reads_it)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	scene_file("config",
		   "\xef\xbb\xbf# [x]\n[Core] HooksPath = a  b ; no\r\n flag\n"
		   "[includeIf \"x]\\\"y\"]\n\tpath=\" q#\\t\\\\\"c\\\r\nd  \n[a.b]\nc=1\nc=2\ne=");
	git_config_read(scene_path("config"), &config);
	assert_string_equal(git_config_get(&config, "core.hookspath"), "a  b");
	assert_string_equal(git_config_get(&config, "includeif.path"), " q#\t\\cd");
	assert_string_equal(git_config_get(&config, "a.c"), "2");
	assert_string_equal(git_config_get(&config, "a.e"), "");
	assert_null(git_config_get(&config, "core.flag"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_checkout_keeps_what_git_would_run),
		SCENE_TEST(a_folder_of_a_checkout_can_commit),
		SCENE_TEST(a_linked_worktree_can_commit),
		SCENE_TEST(a_submodule_can_commit),
		SCENE_TEST(a_planted_pointer_opens_no_other_project),
		SCENE_TEST(a_repository_of_the_whole_home_is_not_granted),
		SCENE_TEST(a_written_folders_repository_is_protected_too),
		SCENE_TEST(what_the_configuration_points_to_is_protected),
		SCENE_TEST(settings_that_the_environment_moves_stay_readable),
		SCENE_TEST(an_endless_repository_is_refused),
		SCENE_TEST(configuration_is_read_as_git_reads_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
