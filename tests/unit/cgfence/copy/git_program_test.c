/* Which git is run for a repository in the reftable format. */
#include "cgfence/copy/git_program.h"

#include "base/file.h"
#include "base/text.h"
#include "policy/resolve/history.h"
#include "support/copying.h"

#include "support/testing.h"

static void make_git(const char *folder, const char *version)
{
	AUTO_FREE char *script = xasprintf("mkdir -p %s; cd %s; printf '#!/bin/sh\\ntouch $0.ran; "
					   "echo git version %s\\n' >git\n"
					   "chmod +x git",
					   folder, folder, version);

	scene_shell(script);
}

/* The folders are PATH. NULL if there is no fitting git. */
static char *find_among(const char *first, const char *second)
{
	AUTO_FREE char *old_path = xstrdup(getenv("PATH") ?: "");
	AUTO_FREE char *path = xasprintf("%s:%s", scene_path(first), scene_path(second));
	char *program = NULL;

	setenv("HOME", scene.home, true);
	setenv("PATH", path, true);
	git_program_on_path(true, &program, &scene.error);
	setenv("PATH", old_path, true);
	return program;
}

TEST(test_an_old_git_is_passed_over)
{
	make_git("old", "2.9.5");
	make_git("new", "2.45.0");
	make_git("newer", "3.0.0");
	assert_text(find_among("old", "new"), scene_path("new/git"));
	assert_text(find_among("newer", "new"), scene_path("newer/git"));
	assert_null(find_among("old", "none"));
	assert_contains(scene.error.text, "needs git 2.45 or newer");
}

TEST(test_no_git_is_run_that_a_sandbox_could_have_written)
{
	static const char *const doubted[] = { "work/bin", "into", "work/link",
					       ".local/share/cgfence/copies/box/tree/bin" };

	make_git("own", "2.50.0");
	make_git("work/bin", "2.50.0");
	make_git(doubted[3], "2.50.0");
	scene_link("into/git", "../work/bin/git");
	assert_text(find_among("into", "own"), scene_path("work/bin/git"));
	scene_shell("rm work/bin/git.ran");

	assert_int_equal(scene_resolve(), 0);
	assert_int_equal(history_record(&scene.policy, &scene.error), 0);
	scene_link("work/link/git", "../../own/git");
	for (size_t i = 0; i < COUNT_OF(doubted); i++) {
		assert_null(find_among(doubted[i], "none"));
		assert_contains(scene.error.text, "a sandbox could have written it");
	}
	scene_shell("[ -z \"$(find . -name '*.ran')\" ]");
	assert_text(find_among("work/bin", "own"), scene_path("own/git"));
}

TEST(test_no_git_is_run_from_a_folder_that_all_sandboxes_share)
{
	char shared[] = "/tmp/cgfence-unit-XXXXXX";

	assert_non_null(mkdtemp(shared));
	make_git(shared, "2.50.0");
	make_git("own", "2.50.0");
	char *found = find_among(shared, "own");
	folder_remove(shared);
	assert_text(found, scene_path("own/git"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_an_old_git_is_passed_over),
		COPY_TEST(test_no_git_is_run_that_a_sandbox_could_have_written),
		COPY_TEST(test_no_git_is_run_from_a_folder_that_all_sandboxes_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
