/* Linked worktrees in and around a copy. `make test-new-git` runs these on reftable too. */
#include "support/copying.h"

#include "support/testing.h"

static void make_with_worktree(void)
{
	make_repository();
	in_real("echo /trees >.git/info/exclude; git worktree add -q trees/a -b topic");
}

TEST(test_the_workspace_is_a_linked_worktree)
{
	scene_shell("mkdir main; rmdir work");
	scene_workspace("main");
	make_repository();
	in_real("git tag -am note v1; git worktree add -q ../work -b topic\n"
		"git switch -qc other; touch theirs; commit theirs; git reset -q HEAD");
	scene_workspace("work");
	in_real("touch mine; commit mine; git update-ref refs/worktree/own HEAD");
	make_copy();
	in_copy(CLEAN ON_BRANCH("topic") TIP_IS("v1", "first") TIP_IS("other", "theirs")
			TIP_IS("refs/worktree/own", "mine") TIP_IS(
				"topic@{1}",
				"first") "same \"$(git reflog HEAD | grep theirs)\" ''\n"
					 "same \"$(git rev-parse -q --verify ORIG_HEAD)\" \"$(git "
					 "-C ~/work rev-parse -q --verify ORIG_HEAD)\"\n"
					 "git switch -qc next; touch its; commit its; git tag v2; "
					 "git branch -f other");
	expect("diff box", 0);
	assert_contains(copying.err, "by Dev: its");
	expect("apply box", 0);
	assert_contains(copying.out, "another worktree has it checked out");
	in_real(CLEAN ON_BRANCH("next") TIP_IS("", "its") TIP_IS(
		"v2", "its") "cd ../main\n" CLEAN ON_BRANCH("other") TIP_IS("", "theirs"));
}

TEST(test_a_worktree_inside_commits_to_the_copy)
{
	make_with_worktree();
	in_real("git worktree add -q ../outside; cd trees/a; touch staged; git add staged");
	make_copy();
	in_copy("same \"$(git worktree list --porcelain | grep ^worktree | cut -c10- | xargs)\" "
		"\"$PWD $PWD/trees/a\"\n"
		"cd trees/a; same \"$(git status --porcelain)\" 'A  staged'\n"
		"echo more >>README; commit inner; git tag v1; git gc -q; cd ../..\n"
		"git merge -q topic; touch outer; commit outer");
	in_real(TIP_IS("topic", "first"));
	expect("apply box", 0);
	assert_contains(copying.out, "in trees/a, branch topic moves on");
	assert_contains(copying.out, "and 2 commits");
	assert_contains(copying.out, "The copy is removed");
	in_real(CLEAN TIP_IS("", "outer") TIP_IS("v1", "inner") "cd trees/a\n" CLEAN ON_BRANCH(
		"topic") TIP_IS("", "inner"));
}

TEST(test_each_worktree_follows_its_own_switch)
{
	make_with_worktree();
	in_real("git worktree add -q --detach trees/b; git worktree add -q trees/c");
	make_copy();
	in_copy("cd trees/a; touch 1; commit one; git switch -qc next; touch 2; commit two\n"
		"cd ../b; touch 3; commit three; cd ../c; git switch -q --detach; touch 4; commit "
		"four\n"
		"cd ../..; git switch -q --detach; touch 5; commit five");
	expect("apply box", 0);
	in_real(TIP_IS("topic", "one") TIP_IS("c", "first") TIP_IS("cgfence-box/detached", "five")
			TIP_IS("--branches='cgfence-box/detached-c-*'",
			       "four") "cd trees/a\n" CLEAN ON_BRANCH("next")
				TIP_IS("", "two") "cd ../b\n" CLEAN TIP_IS("", "three"));
}

TEST(test_a_worktree_inside_merges_with_the_user_s_commits)
{
	make_with_worktree();
	make_copy();
	in_copy("cd trees/a; touch its; commit its");
	in_real("cd trees/a; touch mine; commit mine");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("", "first") "cd trees/a\n" CLEAN TIP_IS("", "Merge the copy box"));
}

TEST(test_a_worktree_s_commits_are_held_to_the_policy_of_the_top)
{
	make_with_worktree();
	make_named_copy("honest");
	in_copy("cd trees/a; touch notes; commit honest");
	make_copy();
	in_copy("cd trees/a; touch .bashrc; commit sly");
	expect("diff box", 0);
	assert_contains(copying.err, "comes over as cgfence-box/topic, since it changes .bashrc");
	expect("apply honest", 0);
	in_real(TIP_IS("topic", "honest"));
}

TEST(test_a_denied_file_is_not_missed_in_a_worktree)
{
	scene_file("work/secret", "secret\n");
	make_with_worktree();
	scene_load("files:\n  deny: [\"**/secret\"]\n");
	make_copy();
	in_copy("cd trees/a; [ ! -e secret ]\n" CLEAN "touch new; commit second");
	expect("apply box", 0);
	in_real("cd trees/a; [ -e secret ]\n" CLEAN TIP_IS("", "second"));
}

TEST(test_a_new_worktree_brings_only_its_commits)
{
	make_with_worktree();
	make_copy();
	in_copy("git worktree add -q trees/new; git worktree add -q --detach ~/far.away\n"
		"git worktree add -q --detach ~/looking topic; touch trees/plain\n"
		"cd trees/new; touch done; commit new; echo draft >draft\n"
		"cd ~/far.away; touch far; commit far; cd; rm -r far.away");
	expect("diff box", 0);
	assert_lacks(copying.out, "trees/new");
	assert_contains(copying.err,
			"stays in the copy: trees/new/.git: the copy made this worktree");
	expect("apply box", 0);
	assert_contains(copying.out, "The copy is kept");
	in_real(CLEAN "[ ! -e trees/new ]; [ -e trees/plain ]\n" TIP_IS("new", "new") TIP_IS(
		"--branches='cgfence-box/detached-far-away-*'",
		"far") "same $(git branch | wc -l) 4; same $(git worktree list | wc -l) 2");
	expect("apply box", 0);
	assert_lacks(copying.out, "comes over as");
	expect("apply box trees/new/draft", 0);
	expect("apply box", 0);
	in_real("same \"$(ls -A trees/new)\" draft");
}

TEST(test_a_removed_worktree_stays_whole)
{
	static const char *const removals[] = {
		"git worktree remove --force trees/a",
		"rm -r trees",
		"git worktree move trees/a trees/b",
		"rm -r trees/a/* .git/worktrees/a/index",
	};

	make_with_worktree();
	in_real("echo draft >trees/a/draft");
	for (size_t i = 0; i < COUNT_OF(removals); i++) {
		make_copy();
		in_copy("cd trees/a; echo more >>README; git commit -qam inner");
		in_copy(removals[i]);
		expect("apply box", 0);
		assert_contains(copying.out, "trees/a/.git: the copy removed this worktree");
		in_real(TIP_IS("cgfence-box/topic",
			       "inner") "git branch -qD cgfence-box/topic\n"
					"cd trees/a; same \"$(git status --porcelain)\" '?? "
					"draft'\n" TIP_IS("", "first"));
		expect("discard box", 0);
	}
	make_copy();
	in_copy("rm trees/a/draft");
	expect("apply box", 0);
	in_real("cd trees/a\n" CLEAN);
}

TEST(test_the_user_has_removed_the_worktree)
{
	make_with_worktree();
	make_copy();
	in_copy("git -C trees/a commit -q --allow-empty -m inner");
	in_real("git worktree remove trees/a");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("topic", "inner") "[ ! -e trees/a ]");
}

TEST(test_worktrees_of_submodules_and_submodules_of_worktrees)
{
	scene_shell("mkdir library");
	scene_workspace("library");
	make_repository();
	scene_workspace("work");
	make_with_worktree();
	in_real("git submodule -q add ~/library lib; commit library\n"
		"git -C lib worktree add -q ../trees/lib -b side; git -C lib worktree add -q "
		"--detach ~/away\n"
		"git -C ~/away commit -q --allow-empty -m away\n"
		"cd trees/a; git merge -q main; git submodule -q update --init");
	make_copy();
	in_copy("for top in trees/lib trees/a/lib trees/a; do\n"
		"(cd $top; same $(git rev-parse --show-toplevel) $PWD; touch new; commit $top); "
		"done");
	in_real("cd lib\n" TIP_IS("side", "first"));
	expect("apply box", 0);
	assert_lacks(copying.out, "comes over as");
	in_real(CLEAN "for top in trees/lib trees/a/lib trees/a; do (cd $top\n" CLEAN
		      "same $(git log -1 --format=%s) $top); done");
}

TEST(test_worktrees_beside_a_bare_repository)
{
	scene_shell("mkdir origin");
	scene_workspace("origin");
	make_repository();
	scene_workspace("work");
	in_real("git clone -q --bare ~/origin .bare; git -C .bare worktree add -q ../main");
	/* Without the pointer, it is no more than a folder of files. */
	for (int has_pointer = 0; has_pointer < 2; has_pointer++) {
		make_copy();
		in_copy("cd main; echo more >>README; commit second");
		in_real("cd main\n" TIP_IS("", "first"));
		expect("apply box", 0);
		in_real("echo 'gitdir: .bare' >.git; cd main\n" CLEAN TIP_IS(
			"", "second") "git reset -q --hard HEAD^");
	}
}

TEST(test_the_main_checkout_lies_in_the_linked_one)
{
	scene_shell("mkdir main; rmdir work");
	scene_workspace("main");
	make_repository();
	in_real("git worktree add -q ../work -b topic; mv ~/main ~/work; git worktree repair "
		"2>/dev/null");
	scene_workspace("work");
	make_copy();
	in_copy("cd main; touch new; commit inner");
	expect("apply box", 0);
	in_real(TIP_IS("", "first") "cd main\n" CLEAN TIP_IS("", "inner"));
}

TEST(test_settings_for_each_worktree)
{
	make_with_worktree();
	in_real("git config extensions.worktreeConfig true; git config --worktree core.worktree "
		"$PWD\n"
		"git worktree add -q trees/b; cd trees/a; git config --worktree core.worktree "
		"$PWD");
	make_copy();
	in_copy("git worktree add -q trees/c; for top in . trees/*; do\n"
		"(cd $top; same $(git rev-parse --show-toplevel) $PWD); done");
}

TEST(test_a_planted_pointer_gets_no_worktree)
{
	make_with_worktree();
	in_real("git worktree add -q ../private; mkdir trees/b; cp ../private/.git trees/b");
	make_copy();
	in_copy("same $(ls .git/worktrees) a");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_the_workspace_is_a_linked_worktree),
		COPY_TEST(test_a_worktree_inside_commits_to_the_copy),
		COPY_TEST(test_each_worktree_follows_its_own_switch),
		COPY_TEST(test_a_worktree_inside_merges_with_the_user_s_commits),
		COPY_TEST(test_a_worktree_s_commits_are_held_to_the_policy_of_the_top),
		COPY_TEST(test_a_denied_file_is_not_missed_in_a_worktree),
		COPY_TEST(test_a_new_worktree_brings_only_its_commits),
		COPY_TEST(test_a_removed_worktree_stays_whole),
		COPY_TEST(test_the_user_has_removed_the_worktree),
		COPY_TEST(test_worktrees_of_submodules_and_submodules_of_worktrees),
		COPY_TEST(test_worktrees_beside_a_bare_repository),
		COPY_TEST(test_the_main_checkout_lies_in_the_linked_one),
		COPY_TEST(test_settings_for_each_worktree),
		COPY_TEST(test_a_planted_pointer_gets_no_worktree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
