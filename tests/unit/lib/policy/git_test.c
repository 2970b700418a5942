#include <unistd.h>

#include "cgfence/limits.h"
#include "policy/gitconfig.h"
#include "rules/find_rule.h"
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
	assert_right("main/a/b/.git/config", "read");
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

static void set_variable(const char *name, const char *value)
{
	strlist_adopt(&scene.request.environment, xasprintf("%s=%s", name, value));
}

TEST(another_users_repository_is_not_obeyed)
{
	make_repositories();
	scene_shell("git -C main config core.hooksPath a/b/src");
	scene.request.uid = geteuid() + 1;
	enter("main/a/b");
	assert_contains(scene_notes(), "belongs to another user");
	assert_right("main/.git/index", "none");
	assert_right("main/a/.gitignore", "none");
	assert_right("main/a/b/src/x", "write");
	assert_right("main/a/b/.git/HEAD", "write");
	enter("main");
	assert_right("main/.git/config", "read");
	assert_right("main/.git/worktrees/tree/commondir", "read");
	assert_right("main/a/b/src/x", "write");
	enter("tree");
	assert_right("tree/.git", "read");
	assert_right("main/.git/index", "none");
}

TEST(safe_directory_has_a_repository_obeyed_but_not_granted)
{
	static const struct {
		const char *values, *right;
	} cases[] = {
		{ "*", "read" },         { "~/main", "read" }, { "~/*", "read" },
		{ "~/main/*", "write" }, { "~/mai", "write" }, { "*\ndirectory =", "write" },
	};

	make_repositories();
	scene_shell(
		"git -C main config core.hooksPath a/hooks; git -C main config safe.directory '*'");
	scene.request.uid = geteuid() + 1;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *text = xasprintf("[safe]\ndirectory = %s\n", cases[i].values);

		scene_file(".gitconfig", text);
		enter("main/a");
		assert_right("main/a/hooks/x", cases[i].right);
		assert_right("main/.git/index", "none");
	}
}

TEST(root_takes_the_repository_of_who_ran_sudo)
{
	const uid_t owner = geteuid() ?: 1000;
	AUTO_FREE char *number = xasprintf("%u", owner);

	make_repositories();
	scene_shell("[ $(id -u) != 0 ] || chown -R 1000 main");
	scene.request.uid = 0;
	enter("main/a");
	assert_right("main/.git/index", "none");
	set_variable("SUDO_UID", number);
	enter("main/a");
	assert_right("main/.git/index", "write");
}

TEST(the_search_stops_at_a_ceiling)
{
	make_repositories();
	set_variable("GIT_CEILING_DIRECTORIES", scene_path("main"));
	enter("main/a/b");
	assert_right("main/.git/index", "none");
	enter("main");
	assert_right("main/.git/config", "read");
}

TEST(a_damaged_or_bare_repository_stays_protected)
{
	scene_shell("mkdir work/.git; git init -q --bare bare");
	enter("work");
	assert_right("work/.git/config", "read");
	assert_right("work/config", "write");
	enter("bare");
	assert_right("bare/config", "read");
	assert_right("bare/.git", "read");
	assert_right("bare/refs/heads/main", "write");
	scene_shell("rm -r bare/refs");
	enter("bare");
	assert_right("bare/hooks/update", "read");
	scene_shell("rm bare/HEAD");
	enter("bare");
	assert_right("bare/config", "read");
	assert_right("bare/other", "write");
}

TEST(a_remote_in_the_workspace_keeps_its_hooks)
{
	scene_shell("cd work; git init -q; git init -q --bare site; git remote add site site");
	enter("work");
	assert_right("work/site/hooks/update", "read");
	assert_right("work/site/refs/heads/main", "write");
}

static void assert_main_is_as_ever(void)
{
	enter("main");
	assert_right("main/a/main.c", "write");
	assert_right("main/new", "write");
	assert_right("main/.git/index", "write");
	assert_right("main/check", "read");
	assert_right("main/libs/sub/.git", "read");
	assert_right("main/libs/sub/check", "read");
	assert_right("main/.git/worktrees/tree/commondir", "read");
	assert_right("main/.git/worktrees/tree/config.worktree", "read");
}

static void make_checked_repositories(void)
{
	make_repositories();
	scene_shell("for top in main main/libs/sub; do git -C $top config filter.x.clean ./check; "
		    "done");
}

TEST(a_submodule_that_is_not_checked_out_gets_no_repository)
{
	make_repositories();
	scene_shell("git -C main commit -qm sub; git clone -q main clone");
	enter("clone");
	assert_right("clone/libs/sub/.git/config", "read");
	scene_shell("cd clone; git submodule -q init; git init -q libs/sub; git -C libs/sub config "
		    "core.hooksPath ~/clone/src");
	enter("clone");
	assert_right("clone/libs/sub/.git/config", "read");
	assert_right("clone/src/main.c", "write");
}

TEST(a_flood_of_worktrees_is_protected_as_a_whole)
{
	make_checked_repositories();
	for (int i = 0; i < 2 * LIMIT_GIT_WORKTREES; i++) {
		AUTO_FREE char *path = xasprintf("main/.git/worktrees/%d/commondir", i);

		scene_file(path, "../..");
	}
	assert_main_is_as_ever();
	assert_contains(scene_notes(), "git worktree prune");
	assert_right("main/.git/worktrees/any/gitdir", "read");
	assert_right("main/.git/worktrees/any/index", "write");
}

TEST(what_a_sandbox_can_write_does_not_spoil_the_next)
{
	static const char *const plants[] = {
		"tree; printf '[core]\\nhooksPath=/\\nhooksPath=%s\\nhooksPath=../a' $PWD "
		">$w/config.worktree",
		"tree; printf '[include]\\npath=%s/a\\npath=%s/new' $PWD $PWD >$w/config.worktree",
		"tree; printf '[filter \"x\"]\\nclean=sh ../a/main.c' >$w/config.worktree",
		"tree; ln -s $PWD/a $w/hooks",
		"tree; ln -s / $w/config.worktree",
		"tree; echo $PWD/a >$w/commondir; echo $PWD/a/.git >$w/gitdir",
		"tree; rm $w/*; mkfifo $w/commondir $w/gitdir $w/config.worktree",
		"tree; truncate -s 1G $w/gitdir $w/config.worktree",
		"tree; seq -f '[core]hooksPath=h%g' 50000 >$w/config.worktree",
		"tree; printf '[core]hooksPath=%03900d' 0 | sed 's,00,0/,g' >$w/config.worktree",
		"mkdir -p .git/worktrees/w/$(printf %03000d 0 | sed 's,00,0/,g')",
		"mkdir -p .git/modules/w/$(printf %03000d 0 | sed 's,00,0/,g')",
		"mkdir .git/modules/w; cd .git/modules/w; seq 3000 | xargs mkdir",
		"mkfifo .gitmodules",
		"seq -f '[submodule \"x\"]path=a/%g' 30000 >.gitmodules",
		"git init -q --bare a; mkdir in; echo 'gitdir: ../a' >in/.git; list",
		"git init -q in; echo ../.. >in/.git/commondir; git -C in config core.hooksPath "
		"../a; list",
		"git init -q in; rm -rf in/.git/hooks; ln -s ../../a in/.git/hooks; list",
		"git init -q in; mkdir -p in/.git/hooks; ln -s ../../../a in/.git/hooks/update; "
		"list",
	};

	make_checked_repositories();
	for (size_t i = 0; i < COUNT_OF(plants); i++) {
		AUTO_FREE char *script =
			xasprintf("cd main; w=.git/worktrees/w; rm -rf $w .git/modules/w in a "
				  ".gitmodules; mkdir a\n"
				  "tree() { mkdir $w in; echo ../.. >$w/commondir; echo "
				  "$PWD/in/.git >$w/gitdir\n"
				  "  echo gitdir: $PWD/$w >in/.git; }\n"
				  "list() { echo '[submodule \"in\"]path=in' >.gitmodules; }\n%s",
				  plants[i]);

		scene_shell(script);
		assert_main_is_as_ever();
	}
}

TEST(a_repository_that_a_sandbox_made_leaves_the_workspace_writable)
{
	static const char *const plants[] = {
		"ln -s . .git",
		"ln -s src .git",
		"echo 'gitdir: .' >.git; touch config",
		"echo 'gitdir: src' >.git; touch src/config",
		"mkdir objects refs; echo '[core]bare=true' >config",
		"git init -q; echo .. >.git/commondir; mkdir objects refs",
		"git init -q; git config core.hooksPath /",
		"git init -q; git config core.hooksPath .",
		"git init -q; git config include.path ..",
		"git init -q; truncate -s 1G .git/config",
		"git init -q; seq -f '[alias]x=!./s%g' 100000 >>.git/config",
	};

	for (size_t i = 0; i < COUNT_OF(plants); i++) {
		AUTO_FREE char *script =
			xasprintf("rm -rf work; mkdir -p work/src; cd work\n%s", plants[i]);

		scene_shell(script);
		enter("work");
		assert_right("work/src/main.c", "write");
		assert_right("work/new", "write");
		assert_null(find_path_rule(&scene.policy, RULE_PROTECT_UNLESS_MADE,
					   scene_path("work/src/main.c"), false));
	}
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
	assert_string_equal(config.settings.items[1].subsection, "x]\"y");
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
		SCENE_TEST(another_users_repository_is_not_obeyed),
		SCENE_TEST(safe_directory_has_a_repository_obeyed_but_not_granted),
		SCENE_TEST(root_takes_the_repository_of_who_ran_sudo),
		SCENE_TEST(the_search_stops_at_a_ceiling),
		SCENE_TEST(a_damaged_or_bare_repository_stays_protected),
		SCENE_TEST(a_remote_in_the_workspace_keeps_its_hooks),
		SCENE_TEST(a_submodule_that_is_not_checked_out_gets_no_repository),
		SCENE_TEST(a_flood_of_worktrees_is_protected_as_a_whole),
		SCENE_TEST(what_a_sandbox_can_write_does_not_spoil_the_next),
		SCENE_TEST(a_repository_that_a_sandbox_made_leaves_the_workspace_writable),
		SCENE_TEST(configuration_is_read_as_git_reads_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
