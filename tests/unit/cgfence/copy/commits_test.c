/* diff and apply on commits, from repositories that are odd or hostile. */
#include "support/copying.h"

#include "support/testing.h"

TEST(test_commits_come_over_beside_uncommitted_work)
{
	make_repository();
	make_copy();
	in_real("echo mine >staged; git add staged");
	in_copy("echo more >>README; commit 'second \033[2J'; git tag -am note v1; git gc -q; git "
		"rm -q src/main.c; commit third\n"
		"echo loose >>README");
	expect("diff box", 0);
	assert_contains(copying.err, "by Dev: second \\x1b[2J\n");
	assert_contains(copying.err, "branch main moves on");
	expect("diff --json box", 0);
	assert_contains(copying.out, "\"subject\":\"third\"");
	expect("apply box", 0);
	in_real(TIP_IS("", "third") "same \"$(git status --porcelain)\" ' M README\nA  staged'; "
				    "git describe >/dev/null; git fsck --no-dangling");
}

TEST(test_the_checkout_follows_a_new_branch)
{
	make_repository();
	in_real("git branch old");
	make_copy();
	in_copy("git switch -qc topic; echo more >>README; commit second; git branch -qD old");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("", "second") TIP_IS("main", "first") TIP_IS("old", "first"));
}

#define TEAM                                                                                       \
	"mkdir .vscode; echo 1 >.vscode/a; echo 1 >.envrc; commit one; git switch -qc team\n"      \
	"echo 2 >.vscode/a; rm .envrc; mkdir .zed; echo 2 >.zed/b; commit two; git switch -q main"

TEST(test_the_users_own_versions_of_protected_files_follow_a_switch)
{
	make_repository();
	in_real(TEAM);
	make_copy();
	in_copy("git switch -qc work team; echo more >>README; commit work");
	expect("diff box", 0);
	assert_contains(copying.err, "at another version of yours");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("",
			     "work") "same \"$(cat .vscode/a .zed/b)\" '2\n2'; test ! -e .envrc");
}

TEST(test_no_switch_leaves_a_protected_file_stale)
{
	make_repository();
	in_real(TEAM);
	make_copy();
	in_copy("git switch -q team; echo evil >.vscode/a");
	expect("apply box", 0);
	in_real(TIP_IS("", "one") "same \"$(cat .vscode/a)\" 1");
}

TEST(test_the_first_commit_in_sha256)
{
	in_real("git init -q --object-format=sha256");
	make_copy();
	in_copy("touch file; commit first");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("", "first"));
}

TEST(test_a_shallow_clone)
{
	make_repository();
	in_real("touch a; commit second; cd ..; mv work origin; git clone -q --depth 1 "
		"file://$PWD/origin work");
	make_copy();
	in_copy("touch b; commit third");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("", "third"));
}

TEST(test_two_copies_of_one_project_merge)
{
	make_repository();
	make_named_copy("one");
	in_copy("echo one >>README; commit one");
	make_named_copy("two");
	in_copy("echo two >>src/main.c; commit two");
	make_named_copy("three");
	in_copy("echo three >>README; commit three");
	expect("apply one", 0);
	expect("apply two", 0);
	in_real(CLEAN TIP_IS("", "Merge the copy two") TIP_IS("HEAD^", "one")
			TIP_IS("HEAD^2", "two"));
	expect("apply three", 1);
	in_copy("cp ~/work/README .");
	expect("apply three", 0);
	assert_contains(copying.out, "change the same file");
	in_real(CLEAN TIP_IS("", "Merge the copy two") TIP_IS("cgfence-three/main", "three"));
}

TEST(test_a_rewrite_is_called_out_and_never_drops_newer_commits)
{
	make_repository();
	in_real("touch a; commit second");
	make_named_copy("late");
	in_copy("git commit -q --amend -m other");
	make_copy();
	in_copy("git commit -q --amend -m amended");
	expect("apply box", 0);
	assert_contains(copying.out, "REWRITTEN");
	expect("apply late", 0);
	in_real(CLEAN TIP_IS("", "amended") TIP_IS("cgfence-late/main", "other")
			TIP_IS("main@{1}", "second"));
}

TEST(test_detached_commits_and_stashes_are_not_lost)
{
	make_repository();
	make_copy();
	in_copy("git switch -q --detach; touch a; commit loose; echo more >>README; git stash -q");
	expect("apply box", 0);
	assert_contains(copying.out, "The copy is kept");
	expect("apply box", 0);
	assert_lacks(copying.out, "comes over as");
	in_real(TIP_IS("", "first") TIP_IS("cgfence-box/detached", "loose"));
}

TEST(test_a_commit_is_held_to_the_policy)
{
	make_repository();
	in_real("echo mine >.envrc");
	make_named_copy("honest");
	in_copy("commit honest");
	make_copy();
	in_copy("git update-index --add --cacheinfo 100644,$(echo evil | git hash-object -w "
		"--stdin),.mcp.json; git commit -qm sly");
	expect("apply box", 0);
	assert_contains(copying.out, "it changes .mcp.json");
	in_real(TIP_IS("", "first") TIP_IS("cgfence-box/main", "sly") "[ ! -e .mcp.json ]");
	expect("apply honest", 0);
	in_real(CLEAN TIP_IS("", "honest"));
}

TEST(test_nothing_from_the_copy_is_run)
{
	scene_shell("printf '#!/bin/sh\\ntouch %s/ran\\ncat\\n' $HOME >trap; chmod +x trap\n"
		    "for key in filter.x.clean filter.x.smudge diff.x.textconv diff.external "
		    "core.fsmonitor merge.x.driver\n"
		    "do git config -f hostile $key $HOME/trap; done\n"
		    "mkdir hooks; for hook in reference-transaction post-index-change; do cp trap "
		    "hooks/$hook; done");
	make_repository();
	make_copy();
	in_real("touch mine; commit mine");
	in_copy("echo '* filter=x diff=x merge=x' >.gitattributes; echo more >>README; commit "
		"second\n"
		"cat ~/hostile >>.git/config; cp ~/hooks/* .git/hooks; git status </dev/null "
		">/dev/null 2>&1; rm ~/ran");
	/* The copy's attributes, and hooks in its tree, would be reached through the user's own
	 * settings. */
	in_real("cat ~/hostile | tee -a ~/.gitconfig >>.git/config; cp ~/hooks/* .git/hooks");
	expect("diff box", 0);
	assert_contains(copying.out, "+more");
	expect("diff --stat box", 0);
	expect("apply box", 0);
	in_real("[ ! -e ~/ran ]\n" TIP_IS("HEAD^2", "second"));
}

TEST(test_git_reads_no_configuration_of_the_real_repository)
{
	make_repository();
	scene_shell("printf '#!/bin/sh\\ntouch %s/ran\\n' $HOME >trap; chmod +x trap");
	make_copy();
	in_copy("git checkout -qb topic; echo more >>README; commit second");
	/* Git 2.54 and later would run the hook, and any git that read this would fail. */
	in_real("git config user.name Local; git config core.sharedRepository 0660\n"
		"cp .git/config ~/config; echo '[broken' >~/broken\n"
		"git config hook.x.event reference-transaction; git config hook.x.command "
		"~/trap\n"
		"git config include.path ~/broken");
	expect("diff box", 0);
	expect("apply box", 0);
	in_real("cp ~/config .git/config; [ ! -e ~/ran ]\n"
		"[ $(git branch --show-current) = topic ]\n"
		"same \"$(stat -c %a .git/refs/heads/topic .git/reftable/tables.list "
		"2>/dev/null)\" 660\n"
		"git reflog -1 --format='%gn %gs' topic | grep -qx 'Local cgfence apply "
		"box'\n" TIP_IS("", "second"));
}

TEST(test_hostile_repositories_bring_nothing)
{
	static const char *const attacks[] = {
		"echo ~/private/.git/objects >.git/objects/info/alternates; cp "
		"~/private/.git/refs/heads/main .git/refs/heads",
		"rm -r .git/objects; ln -s ~/private/.git/objects .git; cp "
		"~/private/.git/refs/heads/main .git/refs/heads",
		"rm -rf .git; ln -s ~/private/.git .",
		"rm -rf .git; echo \"gitdir: $HOME/private/.git\" >.git",
		"rm .git/HEAD; mkfifo .git/HEAD",
		"mkfifo .git/packed-refs",
		"git rev-parse HEAD^{tree} >.git/refs/heads/tree",
		"git reset -q --soft $(git commit-tree -m x $(printf '040000 tree %s\\t.git\\n' "
		"$(git rev-parse HEAD:src) | git mktree))",
		"echo a >a; echo b >b; commit x; at() { git rev-parse HEAD:$1 | sed "
		"'s,..,.git/objects/&/,'; }; cp -f $(at a) $(at b)",
	};

	scene_shell("git config --global init.defaultRefFormat files");
	scene_shell("git init -q private; cd private; echo secret >secret; git add -A; git commit "
		    "-qm private");
	make_repository();
	in_real("find .git -type f | sort | xargs cksum >~/before");
	for (size_t i = 0; i < COUNT_OF(attacks); i++) {
		make_copy();
		in_copy(attacks[i]);
		expect("diff box", 0);
		assert_contains(copying.err, "commits cannot be brought over");
		expect("apply box", 1);
		in_real("find .git -type f | sort | xargs cksum | cmp - ~/before");
		expect("discard box", 0);
	}
}

TEST(test_a_protected_or_busy_repository_is_left_alone)
{
	make_repository();
	make_copy();
	in_copy("touch a; commit second");
	in_real("touch .git/index.lock");
	expect("apply box", 2);
	in_real("[ ! -e a ]; rm .git/index.lock");
	scene_file(".config/cgfence/policies/base.yaml", "files:\n  protect: [.git]\n");
	expect("apply box", 1);
	expect("apply box .", 0);
	in_real("[ -e a ]\n" TIP_IS("", "first"));
}

TEST(test_an_unfinished_merge_stays_the_user_s)
{
	make_repository();
	in_real("git switch -qc side; echo side >README; commit side; git switch -q main; echo "
		"main >README; commit main\n"
		"git merge side >/dev/null || true");
	make_copy();
	in_copy("echo both >README; commit merged");
	expect("apply box", 0);
	assert_contains(copying.out, "in the middle of a merge");
	in_real(TIP_IS("", "main") TIP_IS("cgfence-box/main", "merged") "same $(cat README) both");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_commits_come_over_beside_uncommitted_work),
		COPY_TEST(test_the_checkout_follows_a_new_branch),
		COPY_TEST(test_the_users_own_versions_of_protected_files_follow_a_switch),
		COPY_TEST(test_no_switch_leaves_a_protected_file_stale),
		COPY_TEST(test_the_first_commit_in_sha256),
		COPY_TEST(test_a_shallow_clone),
		COPY_TEST(test_two_copies_of_one_project_merge),
		COPY_TEST(test_a_rewrite_is_called_out_and_never_drops_newer_commits),
		COPY_TEST(test_detached_commits_and_stashes_are_not_lost),
		COPY_TEST(test_a_commit_is_held_to_the_policy),
		COPY_TEST(test_nothing_from_the_copy_is_run),
		COPY_TEST(test_git_reads_no_configuration_of_the_real_repository),
		COPY_TEST(test_hostile_repositories_bring_nothing),
		COPY_TEST(test_a_protected_or_busy_repository_is_left_alone),
		COPY_TEST(test_an_unfinished_merge_stays_the_user_s),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
