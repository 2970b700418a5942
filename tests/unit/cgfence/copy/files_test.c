/* diff and apply on files, from copies that are odd or hostile. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "policy/resolve/copy_mapping.h"
#include "support/copying.h"

#include "support/testing.h"

#define FILES                                                                                      \
	"mkdir -p gone/deep to-file; for name in edited deleted to-link to-folder tool "           \
	"gone/deep/x "                                                                             \
	"to-file/x; do echo $name >$name; done; ln -s edited link; printf '\\0\\1' >binary"
#define CHANGES                                                                                    \
	"echo more >>edited; rm -r deleted gone to-link to-folder to-file; ln -s tool to-link\n"   \
	"mkdir -p to-folder new/deep; echo x | tee to-folder/x to-file >new/deep/x; chmod +x "     \
	"tool\n"                                                                                   \
	"ln -sf tool link; printf '\\0\\2' >binary; printf 'no end' >'new/a \"b\\\n\033[2J\377'"

static void assert_real_is(const char *description)
{
	assert_text(describe_tree(scene.request.workspace), description);
}

TEST(test_git_apply_and_apply_give_the_copy)
{
	in_real(FILES "; cp -a . ../twin");
	make_copy();
	in_copy(CHANGES);
	AUTO_FREE char *wanted = describe_tree(copying.tree);
	expect("diff box", 0);
	assert_contains(copying.err, "tool: a new executable");
	assert_lacks(copying.out, "\033");
	scene_shell("cd twin; git apply ~/out");
	assert_text(describe_tree(scene_path("twin")), wanted);

	expect("diff --stat box", 0);
	assert_contains(copying.out, "changed edited | +1 -0\n");
	assert_contains(copying.out, "binary | binary, 2 bytes");
	assert_contains(copying.out, "tool | mode 100644 -> 100755");
	assert_contains(copying.out, "\\x0a\\x1b[2J\\xff | +1 -0");
	expect("diff --json box deleted", 0);
	assert_contains(copying.out,
			"{\"type\":\"file\",\"path\":\"deleted\",\"change\":\"deleted\"");
	assert_lacks(copying.out, "edited");
	expect("apply box", 0);
	assert_real_is(wanted);
	expect("diff box", 1);
}

TEST(test_a_conflict_changes_nothing)
{
	static const char *const cases[][3] = {
		{ "echo mine >edited", "echo its >edited",
		  "edited: both you and the copy changed" },
		{ "rm edited", "echo its >edited", "edited: you deleted it" },
		{ "echo mine >edited", "rm edited", "edited: you changed it" },
		{ "echo mine >new", "echo its >new", "new: both you and the copy added" },
		{ "chmod +x edited", "echo its >edited", "edited: both" },
		{ "rm -r gone", "echo its >gone/new", "gone/new: its folder is gone" },
		{ "touch gone/deep/mine", "rm -r gone; touch gone",
		  "gone: the copy replaced this folder" },
		{ "rm -r gone; ln -s ~/outside gone", "echo its >gone/new", "now a symlink" },
		{ "chmod 555 gone", "echo its >gone/new", "cannot be written" },
	};

	scene_shell("mkdir outside");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		in_real("chmod -R u+w .; rm -rf ./*; " FILES);
		make_copy();
		in_real(cases[i][0]);
		in_copy(cases[i][1]);
		in_copy("echo fine >other");
		AUTO_FREE char *before = describe_tree(scene.request.workspace);
		expect("apply box", 1);
		assert_contains(copying.err, cases[i][2]);
		assert_real_is(before);
		expect("apply box other", 0);
		in_real("same $(cat other) fine");
		expect("discard box", 0);
	}
	scene_shell("rmdir outside");
}

TEST(test_only_the_same_content_conflicts)
{
	in_real(FILES);
	make_copy();
	in_real("touch edited; echo mine >tool; echo alike >deleted; echo mine >binary; touch "
		"gone/mine");
	in_copy("echo its >edited; touch tool; echo alike >deleted; echo its >binary; rm -r gone");
	expect("diff box", 0);
	assert_contains(copying.err, "conflict: binary");
	assert_lacks(copying.out, "tool");
	assert_lacks(copying.out, "mine");
	in_real("echo its >binary");
	expect("apply box", 0);
	in_real("same \"$(echo $(cat edited tool deleted; ls gone))\" 'its mine alike mine'");
}

TEST(test_a_part_and_then_more)
{
	in_real(FILES);
	make_copy();
	in_copy(CHANGES);
	expect("apply box nonsense", 2);
	expect("apply box ../outside", 2);
	expect("apply box edited new/deep/x", 0);
	in_real("grep -q more edited; [ -e deleted ]; same $(ls new) deep; echo mine >new/deep/x");
	in_copy("echo again >>edited");
	expect("diff box edited new/deep", 0);
	assert_contains(copying.out, " more\n+again\n");
	expect("apply box", 0);
	in_real("grep -q again edited; same $(cat new/deep/x) mine; [ ! -e deleted ]");
}

TEST(test_forged_times_and_swapped_folders_are_seen)
{
	in_real("mkdir a b; echo one >a/x; echo two >b/x; echo old >forged; touch -d 2001-01-01 "
		"a/x b/x forged");
	make_copy();
	in_copy("echo new >forged; touch -d 2001-01-01 forged; mv a c; mv b a; mv c b");
	expect("apply box", 0);
	in_real("same \"$(echo $(cat forged a/x b/x))\" 'new two one'");
}

TEST(test_protected_paths_are_never_written)
{
	in_real("mkdir .vscode; echo mine | tee .vscode/tasks.json .env >later");
	make_copy();
	in_copy("rm -r .vscode; echo its | tee .env .envrc fine >later; ln -s fine .claude; git "
		"init -q nested\n"
		"mkdir -p a/.GIT .cgfence-apply-box; touch nested/file a/.GIT/config");
	scene_file(".config/cgfence/policies/base.yaml", "files:\n  protect: [later]\n");
	expect("diff box", 0);
	assert_lacks(copying.out, ".env");
	assert_contains(copying.err, "nested/.git: it makes a git repository");
	expect("apply box", 0);
	assert_contains(copying.out, "stays in the copy: .envrc");
	assert_contains(copying.out, "The copy is kept");
	in_real("same \"$(echo $(cat .vscode/tasks.json .env later fine))\" 'mine mine mine its'\n"
		"same \"$(echo $(LC_ALL=C ls -A . a nested))\" '.: .env .vscode a fine later "
		"nested a: nested: file'");
}

TEST(test_links_are_called_out_and_not_followed)
{
	scene_shell("mkdir outside; echo secret >outside/x; mkdir work/dir; echo x >work/dir/x; ln "
		    "-s ../outside/x work/out");
	make_copy();
	in_copy("rm -r dir out; ln -s ~/outside dir; echo plain >out; ln -s . self; ln -s self/.. "
		"sly; ln -s out inside\n"
		"ln -s ../later dangling; ln -s .env peek; git init -q --bare bare");
	expect("diff box", 0);
	assert_lacks(copying.out, "secret");
	assert_contains(copying.err, "dir: a link that leaves");
	assert_contains(copying.err, "sly: a link that leaves");
	assert_contains(copying.err, "dangling: a link that leaves");
	assert_contains(copying.err, "peek: a link to a restricted");
	assert_contains(copying.err, "bare/config: part of a bare git repository");
	assert_lacks(copying.err, "inside");
	expect("apply box", 0);
	scene_shell("grep -q secret outside/x; [ ! -L work/out ]; [ -L work/dir ]");
}

TEST(test_awkward_files)
{
	in_real("echo x >was-file; seq 300000 | tee large >touched");
	make_copy();
	in_copy("rm was-file; mkfifo was-file; truncate -s 1T huge; mkdir shut; echo x | tee "
		"shut/x >setuid; chmod 4755 setuid\n"
		"chmod 0 shut/x shut; echo end >>large; touch touched; mkdir -p $(printf 'd/%.0s' "
		"$(seq 450))");
	in_copy("mkdir -m 777 open");
	expect("diff box", 1);
	assert_contains(copying.err, "open: everyone may write it");
	assert_contains(copying.err, "NOT in this patch: huge");
	assert_contains(copying.err, "was-file: a socket or FIFO");
	assert_contains(copying.err, "too deep");
	assert_contains(copying.out, "+end\n");
	assert_lacks(copying.out, "touched");
	expect("apply box", 0);
	in_real("[ ! -e was-file ]; same $(stat -c %a setuid) 755; same $(stat -c %b huge) 0\n"
		"same $(cat shut/x) x; same $(tail -1 large) end");
	expect("discard box", 0);
	scene_shell("rmdir ." COPIES_DIR);
}

TEST(test_a_large_file_that_both_changed)
{
	in_real("seq 300000 >large");
	make_copy();
	in_real("echo mine >>large");
	in_copy("echo its >>large");
	expect("diff box", 1);
	assert_contains(copying.err, "its old content is gone");
	expect("apply box", 1);
}

TEST(test_a_copy_that_is_gone_deletes_nothing)
{
	in_real(FILES);
	make_copy();
	in_copy("cd ..; rm -r work; ln -s ~ work");
	expect("apply box", 2);
	in_real("[ -e edited ]");
	expect("discard box", 0);
	in_real("[ -e edited ]");
}

TEST(test_a_running_copy_is_kept)
{
	make_copy();
	AUTO_CLOSE int lock =
		open(scene_path("." COPIES_DIR "/box/cgfence.lock"), O_CREAT | O_RDWR, 0600);
	assert_int_equal(flock(lock, LOCK_EX), 0);
	in_copy("echo one >file");
	expect("discard box", 1);
	expect("apply box", 0);
	in_copy("echo two >file");
	close_fd(&lock);
	expect("apply box", 0);
	in_real("same $(cat file) two");
}

static void swap_forever(const char *tree)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (const int dir = open(tree, O_PATH);;) {
		renameat2(dir, "folder", dir, "folder-link", RENAME_EXCHANGE);
		renameat2(dir, "file", dir, "file-link", RENAME_EXCHANGE);
		renameat2(dir, "file", dir, "fifo", RENAME_EXCHANGE);
		usleep(50);
	}
}

TEST(test_a_sandbox_that_swaps_in_links_gets_nothing_read)
{
	scene_file("outside/x", "secret\n");
	make_copy();
	in_copy("mkdir folder; echo plain | tee file >folder/x; ln -s ~/outside folder-link; ln -s "
		"~/outside/x file-link; mkfifo fifo");
	AUTO_CLOSE int lock = open(scene_path("." COPIES_DIR "/box/cgfence.lock"), O_RDONLY);
	assert_int_equal(flock(lock, LOCK_EX), 0);
	const pid_t swapper = fork();
	if (swapper == 0)
		swap_forever(copying.tree);
	for (int round = 0; round < 15; round++) {
		expect("diff box", 0);
		assert_lacks(copying.out, "secret");
		cgfence("apply box");
		in_real("! grep -r secret . || false; same $(ls ~/outside) x; same $(cat "
			"~/outside/x) secret");
	}
	kill(swapper, SIGKILL);
	waitpid(swapper, NULL, 0);
	in_copy("find . -type p -delete");
	AUTO_FREE char *wanted = describe_tree(copying.tree);
	expect("apply box", 0);
	assert_real_is(wanted);
}

TEST(test_a_write_that_fails_changes_nothing)
{
	in_real(FILES);
	make_copy();
	in_copy(CHANGES "; seq 100000 >much");
	AUTO_FREE char *before = describe_tree(scene.request.workspace);
	AUTO_FREE char *wanted = describe_tree(copying.tree);
	copying.file_size_limit = 100000;
	expect("apply box", 2);
	assert_contains(copying.err, "No file was changed");
	assert_real_is(before);
	copying.file_size_limit = 0;
	expect("apply box", 0);
	assert_real_is(wanted);
}

/* Restoring the two folders gives every file a new stamp, as moving them to another disk would. */
static void kill_at_every_step(const char *line, const char *check)
{
	AUTO_FREE char *wanted = describe_tree(copying.tree);
	int step = 0;

	scene_shell("mkdir saved; cp -a work .local saved");
	for (; cgfence_killed_at(line, step); step++) {
		if (cgfence(line) != 0 && store_has(scene.home, "box"))
			fail_msg("after step %d: %s", step, copying.err);
		assert_real_is(wanted);
		in_real(check);
		scene_shell("chmod -R u+w work .local; rm -r work .local; cp -a saved/work "
			    "saved/.local .");
	}
	assert_true(step > 5);
}

TEST(test_killed_at_every_step_with_files)
{
	in_real("mkdir to-file; echo x | tee edited deleted to-folder >to-file/x");
	make_copy();
	in_copy("echo more >>edited; rm -r deleted to-*; mkdir to-folder; ln -s x to-folder/y; "
		"chmod 555 to-folder; touch to-file");
	kill_at_every_step("apply box", "rmdir ~" COPIES_DIR);
}

TEST(test_killed_at_every_step_with_commits)
{
	make_repository();
	in_real("rm -r .git/hooks");
	make_copy();
	in_copy("git switch -qc topic; echo more >>README; commit second");
	kill_at_every_step("apply box", "same \"$(git status -sb)$(git log -1 --format=%s)\" '## "
					"topicsecond'; rmdir ~" COPIES_DIR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_git_apply_and_apply_give_the_copy),
		COPY_TEST(test_a_conflict_changes_nothing),
		COPY_TEST(test_only_the_same_content_conflicts),
		COPY_TEST(test_a_part_and_then_more),
		COPY_TEST(test_forged_times_and_swapped_folders_are_seen),
		COPY_TEST(test_protected_paths_are_never_written),
		COPY_TEST(test_links_are_called_out_and_not_followed),
		COPY_TEST(test_awkward_files),
		COPY_TEST(test_a_large_file_that_both_changed),
		COPY_TEST(test_a_copy_that_is_gone_deletes_nothing),
		COPY_TEST(test_a_running_copy_is_kept),
		COPY_TEST(test_a_sandbox_that_swaps_in_links_gets_nothing_read),
		COPY_TEST(test_a_write_that_fails_changes_nothing),
		COPY_TEST(test_killed_at_every_step_with_files),
		COPY_TEST(test_killed_at_every_step_with_commits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
