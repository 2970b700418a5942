#include "checked/git_path.h"

#include "support/testing.h"

TEST(test_kinds_go_by_names_alone)
{
	static const struct {
		const char *path;
		enum git_path kind;
	} cases[] = {
		{ "/w/.vscode/settings.json", GIT_PATH_FILE },
		{ "/w/.sl/config", GIT_PATH_FILE },
		{ "/w/.github/config", GIT_PATH_FILE },
		{ "/w/sub/.git", GIT_PATH_POINTER },
		{ "/w/.git/config", GIT_PATH_CONFIG },
		{ "/w/.git/config.worktree.lock", GIT_PATH_CONFIG_LOCK },
		{ "/w/.git/worktrees/a/config.worktree", GIT_PATH_CONFIG },
		{ "/w/.git/worktrees/a/commondir", GIT_PATH_WORKTREE },
		{ "/w/.git/worktrees/a/logs/config", GIT_PATH_WORKTREE },
		{ "/w/.git/refs/heads/worktrees/a", GIT_PATH_OTHER },
		{ "/w/.git/modules/libs/a/config", GIT_PATH_CONFIG },
		{ "/w/.git/modules/a/tAbc123", GIT_PATH_LINK_TEST },
		{ "/w/.git/modules/a/hooks/tAbc123", GIT_PATH_HOOK },
		{ "/w/.git/modules/a/hooks", GIT_PATH_HOOK },
		{ "/w/.git/modules/a/hooks/config", GIT_PATH_HOOK },
		{ "/w/.git/modules/a/hooks/pre-commit.d/config", GIT_PATH_OTHER },
		{ "/w/.git/hooks/pre-commit.sample", GIT_PATH_OTHER },
		{ "/w/.git/hooks/config", GIT_PATH_OTHER },
		{ "/w/server.git/config", GIT_PATH_CONFIG },
		{ "/w/bare.git/main/.envrc", GIT_PATH_FILE },
		{ "/store/config", GIT_PATH_CONFIG },
		{ "/store/main/config", GIT_PATH_FILE },
		{ "/stores/config", GIT_PATH_FILE },
	};
	AUTO_STRLIST struct strlist stores = { 0 };

	strlist_add(&stores, "/store");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		if (git_path_kind(cases[i].path, &stores) != cases[i].kind)
			fail_msg("%s", cases[i].path);
}

TEST(test_the_git_folder_of_a_worktree)
{
	assert_text(git_path_worktree("/w/.git/worktrees/a/logs/HEAD", NULL),
		    "/w/.git/worktrees/a");
	assert_text(git_path_worktree("/w/.git/modules/m/worktrees/a", NULL),
		    "/w/.git/modules/m/worktrees/a");
	assert_null(git_path_worktree("/w/.claude/worktrees/a/.envrc", NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_kinds_go_by_names_alone),
		cmocka_unit_test(test_the_git_folder_of_a_worktree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
