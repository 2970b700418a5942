/* What goes into a copy, and the rules that hold there. */
#include <unistd.h>

#include "base/buffer.h"
#include "cgfence/copy/make.h"
#include "cgfence/limits.h"
#include "explain/evaluator.h"
#include "policy/resolve/copy_mapping.h"
#include "rules/json.h"
#include "support/copying.h"

#include "support/testing.h"

#define STORE ".local/share/cgfence/copies"

static int resolve_for_copy(void)
{
	AUTO_COPY struct copy copy = COPY_INIT;

	assert_int_equal(copy_open(scene.home, "box", false, &copy, &scene.error), 0);
	copy_redirect(&copy, &scene.request);
	return scene_resolve() ?: judge_policy(&scene.policy, &scene.error);
}

static const char *right_in_copy(const char *path)
{
	AUTO_FREE char *full = xasprintf("%s/%s", copying.tree, path);

	return scene_right(full);
}

TEST(test_a_copy_is_faithful)
{
	in_real("mkdir -p a/b empty fixed; echo x >a/b/c; seq 100000 >large; : >nothing; ln -s "
		"../nowhere a/link\n"
		"echo y >'odd\n\377 \"name'; echo z >fixed/tool; chmod 755 fixed/tool; chmod 555 "
		"fixed; chmod 666 nothing\n"
		"touch -d 2001-02-03 a/b/c; truncate -s 20M sparse; echo end >>sparse");
	make_copy();
	AUTO_FREE char *real = describe_tree(scene.request.workspace);
	assert_text(describe_tree(copying.tree), real);
	in_copy("same $(date -r a/b/c +%F) 2001-02-03; [ $(stat -c %b sparse) -lt 1000 ]");
	expect("diff box", 0);
	assert_string_equal(copying.out, "");
}

TEST(test_denied_files_are_left_out_and_never_deleted)
{
	in_real("mkdir -p keys/public src; echo secret | tee .env src/.env keys/id hidden "
		"keys/public/id >.env.example");
	make_repository();
	scene_load("files:\n  deny: [{path: keys, except: [keys/public]}]\n  hide: [hidden]\n");
	make_copy();
	assert_int_equal(copying.left_out, 4);
	in_copy("for name in .env src/.env keys/id hidden; do [ ! -e $name ]; done; cat "
		".env.example keys/public/id >/dev/null\n"
		"same \"$(git status --porcelain)\" ''; rm -r src; commit second; git cat-file -e "
		"HEAD:src/.env");
	expect("diff box", 0);
	assert_lacks(copying.out, ".env");
	expect("apply box", 0);
	in_real("cat .env src/.env keys/id hidden >/dev/null; [ ! -e src/main.c ]; same \"$(git "
		"status --porcelain)\" ''\n"
		"same $(git log -1 --format=%s) second");
}

TEST(test_a_committed_dotenv_is_copied_and_applied)
{
	in_real("mkdir web old; echo A=1 | tee web/.env.test old/.env.test >.env.local");
	make_repository();
	in_real("echo KEY=secret >>.env.local");
	scene_load("version: 1");
	make_copy();
	assert_int_equal(copying.left_out, 1);
	in_copy("[ ! -e .env.local ]; echo B=2 >>web/.env.test; rm -r old; commit second");
	assert_int_equal(resolve_for_copy(), 0);
	assert_string_equal(right_in_copy("web/.env.test"), "write");
	assert_string_equal(right_in_copy(".env.local"), "deny");
	expect("apply box", 0);
	in_real("grep -q B=2 web/.env.test; [ ! -e old ]\n"
		"same \"$(git status --porcelain)\" ' M .env.local'");
}

TEST(test_the_same_rules_hold_and_the_real_folder_is_shut)
{
	make_repository();
	strlist_add(&scene.request.write, scene.home);
	strlist_add(&scene.request.write, scene_path("work/src"));
	scene_load("files:\n  deny: [~/work/absolute, \"~/**/*.pem\"]\n  protect: "
		   "[Makefile]\nenv:\n  set: {HERE: \"${workspace}\"}\n");
	make_named_copy("other");
	make_copy();
	assert_int_equal(resolve_for_copy(), 0);
	assert_string_equal(scene.policy.workspace, copying.tree);
	assert_string_equal(scene.policy.original, scene.request.workspace);
	AUTO_FREE char *here = xasprintf("HERE=%s", copying.tree);
	assert_true(strlist_has(&scene.policy.env_set, here));

	static const char *const cases[][2] = {
		{ "README", "write" },       { ".git/refs/x", "write" },
		{ ".env.example", "write" }, { "node_modules/.envrc", "write" },
		{ "Makefile", "read" },      { ".git/hooks/x", "read" },
		{ ".git/config", "read" },   { "a/.envrc", "read" },
		{ "absolute", "deny" },      { "a/b.pem", "deny" },
		{ "a/.env", "deny" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(right_in_copy(cases[i][0]), cases[i][1]);
	assert_right("work/src/main.c", "deny");
	assert_right("work/.git/refs/x", "read");
	assert_right("work/.env", "deny");
	assert_right("elsewhere", "write");
	assert_right(STORE "/box/copy.json", "deny");
	assert_right(STORE "/box/tree/beside", "deny");
	assert_right(STORE "/other/tree/work/README", "deny");

	json_auto_t *wire = policy_spec_to_json(&scene.request);
	policy_spec_done(&scene.request);
	assert_int_equal(policy_spec_from_json(wire, &scene.request, &scene.error), 0);
	assert_int_equal(scene_resolve(), 0);
	assert_right("work/README", "deny");
	scene.request.audit = true;
	assert_true(scene_resolve() < 0);
	assert_contains(scene.error.text, "audit mode");
}

TEST(test_a_live_sandbox_is_shut_out_of_copies)
{
	strlist_add(&scene.request.write, scene.home);
	make_copy();
	assert_string_equal(right_in_copy("README"), "deny");
	assert_right("work/README", "write");
}

TEST(test_the_store_may_be_a_link)
{
	scene_shell("mkdir disk");
	scene_link(STORE, scene_path("disk"));
	strlist_add(&scene.request.write, scene.home);
	make_copy();
	assert_string_equal(copying.tree, scene_path("disk/box/tree/work"));
	assert_string_equal(right_in_copy("file"), "deny");
	assert_int_equal(resolve_for_copy(), 0);
	assert_string_equal(right_in_copy("file"), "write");
	assert_right("disk/box/copy.json", "deny");
	in_copy("touch file");
	expect("apply box", 0);
	in_real("[ -e file ]");
}

/* Base's patterns are there twice, and so are the policy's own. */
TEST(test_a_policy_of_many_patterns_still_compiles)
{
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, "files:\n  deny:\n");
	for (int i = 0; i < LIMIT_PATTERN_RULES; i++)
		buffer_printf(&text, "    - \"**/*.e%dx\"\n", i);
	scene_load(text.data);
	make_copy();
	assert_int_equal(resolve_for_copy(), 0);
	assert_string_equal(right_in_copy("a/b.e199x"), "deny");
}

TEST(test_a_linked_worktree)
{
	scene_workspace("main");
	scene_shell("mkdir main; rmdir work");
	make_repository();
	in_real("git worktree add -q ../work -b topic");
	scene_workspace("work");
	make_copy();
	in_copy("[ -d .git ]; same $(git branch --show-current) topic; same $(git worktree list | "
		"wc -l) 1\n"
		"echo more >>README; commit second; git branch -f main");
	in_real("same $(git log -1 --format=%s) first");
	expect("apply box", 0);
	assert_contains(copying.out, "another worktree has it checked out");
	in_real("same $(git log -1 --format=%s) second; same \"$(git status --porcelain)\" ''; [ "
		"-f .git ]\n"
		"same $(git -C ../main log -1 --format=%s) first");

	make_copy();
	assert_int_equal(resolve_for_copy(), 0);
	assert_string_equal(right_in_copy(".git/index"), "write");
	assert_string_equal(right_in_copy(".git/config"), "read");
	assert_string_equal(right_in_copy(".git/hooks/x"), "read");
	assert_right("main/.git/refs/heads/topic", "read");
	assert_right("main/.git/worktrees/work/index", "read");
}

TEST(test_a_folder_of_a_larger_checkout)
{
	scene_file("work/.gitignore", "*.o\n");
	make_repository();
	scene_workspace("work/src");
	make_copy();
	in_copy("[ ! -e ../README ]; touch main.o; same \"$(git status --porcelain)\" ''; rm "
		"main.o; echo more >>main.c; commit second");
	expect("diff box", 0);
	in_real("git apply --check -v ~/out 2>&1 | grep -q 'Checking patch src/main.c'");
	expect("diff --stat box", 0);
	assert_contains(copying.out, "main.c | +1 -0");
	expect("apply box", 0);
	in_real("same $(git log -1 --format=%s) second; same \"$(git status --porcelain)\" ''; [ "
		"-e ../README ]");
}

TEST(test_a_submodule_of_a_linked_worktree)
{
	scene_shell("mkdir main library; rmdir work");
	scene_workspace("library");
	make_repository();
	scene_workspace("main");
	make_repository();
	in_real("git submodule -q add ~/library lib; commit library; git worktree add -q ../work "
		"-b topic\n"
		"git -C ../work submodule -q update --init");
	scene_workspace("work");
	make_copy();
	in_copy("(cd lib; same $(git rev-parse --show-toplevel) $PWD; echo more >>README; commit "
		"inner); commit outer");
	in_real("same $(git -C lib log -1 --format=%s) first");
	expect("apply box", 0);
	assert_contains(copying.out, "in lib, commit");
	in_real("same $(git -C lib log -1 --format=%s) inner; same \"$(git status --porcelain)\" "
		"''");
}

TEST(test_a_planted_pointer_copies_no_other_repository)
{
	scene_shell("git init -q private; echo \"gitdir: $HOME/private/.git\" >work/.git");
	make_copy();
	in_copy("[ ! -d .git ]");
}

TEST(test_what_cannot_be_copied_leaves_nothing)
{
	AUTO_COPY struct copy copy = COPY_INIT;
	struct transfer transfer = { 0 };

	in_real("mkdir -p $(printf 'd/%.0s' $(seq 401))");
	assert_int_equal(scene_resolve(), 0);
	assert_true(copy_make("../x", &scene.request, &scene.policy, &transfer, &copy,
			      &copying.left_out, &scene.error) < 0);
	assert_contains(scene.error.text, "cannot name a copy");
	assert_true(copy_make("box", &scene.request, &scene.policy, &transfer, &copy,
			      &copying.left_out, &scene.error) < 0);
	assert_contains(scene.error.text, "folders deep");
	scene_shell("rmdir ." COPIES_DIR);
}

TEST(test_the_store)
{
	make_named_copy("one");
	make_named_copy("two");
	cgfence("ps --all --json");
	assert_contains(copying.out, "\"name\":\"one\",\"world\":\"copy\",\"running\":false");
	cgfence("ps --all");
	assert_contains(copying.out, "KiB");
	expect("run --name one true", 125);
	assert_contains(copying.err, "Add --copy to resume");
	scene_shell("cd ." COPIES_DIR "; sed -i 's/\"v\":1/\"v\":2/' one/copy.json; truncate -s -1 "
		    "two/baseline; mkdir -p half/tree");
	scene_file(STORE "/half/cgfence.lock", "");
	scene_file(STORE "/not-a-copy/file", "");
	expect("diff one", 2);
	assert_contains(copying.err, "newer cgfence");
	expect("apply two", 2);
	assert_contains(copying.err, "cannot read the records");
	scene_shell("echo >." COPIES_DIR "/one/copy.json");
	expect("discard one two", 0);
	expect("discard one", 1);
	expect("discard ..", 2);
	expect("discard not-a-copy", 1);
	scene_shell("rm -r " STORE "/not-a-copy");
	scene_shell("rmdir ." COPIES_DIR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_a_copy_is_faithful),
		COPY_TEST(test_denied_files_are_left_out_and_never_deleted),
		COPY_TEST(test_a_committed_dotenv_is_copied_and_applied),
		COPY_TEST(test_the_same_rules_hold_and_the_real_folder_is_shut),
		COPY_TEST(test_a_live_sandbox_is_shut_out_of_copies),
		COPY_TEST(test_the_store_may_be_a_link),
		COPY_TEST(test_a_policy_of_many_patterns_still_compiles),
		COPY_TEST(test_a_linked_worktree),
		COPY_TEST(test_a_folder_of_a_larger_checkout),
		COPY_TEST(test_a_submodule_of_a_linked_worktree),
		COPY_TEST(test_a_planted_pointer_copies_no_other_repository),
		COPY_TEST(test_what_cannot_be_copied_leaves_nothing),
		COPY_TEST(test_the_store),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
