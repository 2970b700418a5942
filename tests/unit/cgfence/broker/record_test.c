/* The record of a repository, and which commits it lets count as the user's. */
#include "cgfence/broker/repositories.h"

#include "support/copying.h"

#include "support/testing.h"

#define FORGE(branch)                                                                              \
	"git switch -qc " branch "; echo " branch " >README; commit " branch "; git switch -q "    \
	"main"

static struct repositories start(void)
{
	AUTO_STRLIST struct strlist starts = { 0 };
	struct repositories started;

	strlist_add(&starts, scene_path("work"));
	repositories_open(scene.home, &starts, &started);
	return started;
}

static void end(struct repositories *started)
{
	repositories_close(started);
	repositories_done(started);
}

static size_t count_versions(void)
{
	struct repositories started = start();
	struct version version;
	size_t count = 0;

	while (repository_version(started.all.items[0], "README", count, &version))
		count++;
	end(&started);
	return count;
}

static void during_a_sandbox(const char *script)
{
	struct repositories started = start();

	in_real(script);
	end(&started);
}

TEST(test_only_commits_from_between_sandboxes_count)
{
	make_repository();
	during_a_sandbox(FORGE("inside"));
	assert_int_equal(count_versions(), 1);
	in_real(FORGE(
		"outside") "; git tag -am note v1 outside; git branch -qD outside; git gc -q");
	assert_int_equal(count_versions(), 2);
}

TEST(test_a_commit_of_the_users_does_not_vouch_for_those_behind_it)
{
	make_repository();
	during_a_sandbox("echo evil >README; commit evil; echo fine >README; commit fine");
	in_real("touch other; commit mine");
	/* The first, and the one that the user has built on. */
	assert_int_equal(count_versions(), 2);
}

TEST(test_a_stash_beneath_another_stays_foreign)
{
	make_repository();
	during_a_sandbox("for text in evil fine; do echo $text >README; git stash -q; done");
	in_real("git stash drop -q");
	assert_int_equal(count_versions(), 1);
}

TEST(test_the_next_start_settles_a_sandbox_that_was_killed)
{
	make_repository();
	struct repositories killed = start();
	in_real(FORGE("inside"));
	repositories_done(&killed);
	assert_int_equal(count_versions(), 1);
	in_real(FORGE("outside"));
	assert_int_equal(count_versions(), 2);
}

TEST(test_a_damaged_record_vouches_for_nothing)
{
	make_repository();
	during_a_sandbox(FORGE("inside"));
	scene_shell("truncate -s -9 .local/state/cgfence/git/*/facts");
	assert_int_equal(count_versions(), 0);
	scene_shell("rm -r .local/state/cgfence/git");
	assert_int_equal(count_versions(), 2);
}

TEST(test_a_repository_that_a_sandbox_made_has_no_commit_of_the_users)
{
	during_a_sandbox("git init -q; echo evil >README; commit first");
	assert_int_equal(count_versions(), 0);
	in_real("echo mine >README; commit second");
	assert_int_equal(count_versions(), 1);
}

TEST(test_sha256)
{
	in_real("git init -q --object-format=sha256; echo 1 >README; commit first\n" FORGE("two"));
	assert_int_equal(count_versions(), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_only_commits_from_between_sandboxes_count),
		COPY_TEST(test_a_commit_of_the_users_does_not_vouch_for_those_behind_it),
		COPY_TEST(test_a_stash_beneath_another_stays_foreign),
		COPY_TEST(test_the_next_start_settles_a_sandbox_that_was_killed),
		COPY_TEST(test_a_damaged_record_vouches_for_nothing),
		COPY_TEST(test_a_repository_that_a_sandbox_made_has_no_commit_of_the_users),
		COPY_TEST(test_sha256),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
