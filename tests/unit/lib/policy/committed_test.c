#include "cgfence/limits.h"
#include "policy/resolve/committed.h"
#include "support/scene.h"
#include "table/compile.h"
#include "table/lookup.h"

#include "support/testing.h"

#define TOO_MUCH "too much to compare"

static void in_work(const char *script)
{
	AUTO_FREE char *whole = xasprintf("cd work\n%s", script);

	scene_shell(whole);
}

static void make_checkout(const char *init)
{
	scene_file(".gitconfig", "[user]\nname = A\nemail = a@example.org\n"
				 "[protocol]\nallow = always\n[init]\ndefaultBranch = main\n");
	scene_shell("rm -rf work; mkdir work");
	in_work(init);
	in_work("mkdir -p web api; printf 'A=1\\nB=2\\n' |\n"
		"  tee .env .env.test .env.local web/.env.test >web/.env.testing\n"
		"git add .; git commit -qm one\n"
		"echo KEY=secret >api/.env.test");
}

static void resolve(void)
{
	scene_load("version: 1");
}

TEST(only_what_is_committed_is_open)
{
	static const char *const layouts[] = {
		"git init -q",
		"git init -q --object-format=sha256",
		"git init -q; git config index.version 4",
	};
	static const char *const policies[] = { "extends: base", "extends: strict" };
	static const char *const denied[] = {
		"work/.env",      "work/.env.local",    "work/.env.new",
		"work/.env.link", "work/api/.env.test", "work/.env.test/.env.local",
	};

	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		make_checkout(layouts[i]);
		/* The change keeps the size and the time, and git is told to overlook it. */
		in_work("git update-index --assume-unchanged .env.local\n"
			"printf 'KEY=xyz\\n' >.env.local; touch -r .env.test .env.local\n"
			"ln -s api/.env.test .env.link; git add .env.link\n"
			"touch .env.new; git add -N .env.new");
		for (size_t j = 0; j < COUNT_OF(policies); j++) {
			scene_load(policies[j]);
			assert_string_equal(scene_notes(), "");
			assert_right("work/.env.test", "write");
			assert_right("work/web/.env.test", "write");
			assert_right("work/web/.env.testing", "write");
			for (size_t k = 0; k < COUNT_OF(denied); k++)
				assert_right(denied[k], "deny");
		}
	}
}

TEST(line_ends_may_differ)
{
	make_checkout("git init -q");
	in_work("rm .env.test .env.local; git -c core.autocrlf=true checkout -q .\n"
		"[ $(wc -c <.env.test) = 10 ]; printf 'A=1\\r\\nB=3\\r\\n' >.env.local");
	resolve();
	assert_right("work/.env.test", "write");
	assert_right("work/.env.local", "deny");
}

TEST(other_rules_still_hold)
{
	make_checkout("git init -q");
	scene_load("files: {deny: [web/.env.test]}");
	assert_right("work/web/.env.test", "deny");
	assert_right("work/.env.test", "write");
	scene_load("files: {deny: ['**/.env.*']}");
	assert_right("work/.env.test", "deny");
	scene_load("without: ['**/.env.*']");
	assert_right("work/api/.env.test", "write");
	assert_right("work/.env", "deny");
	scene_load("{extends: [], files: {write: ., deny: {path: '**/.env*', unless_committed: "
		   "true}}}");
	assert_right("work/.env", "write");
	assert_right("work/api/.env.test", "deny");
}

TEST(a_forged_entry_opens_nothing)
{
	make_checkout("git init -q");
	in_work("id=$(git rev-parse :.env.test); mkdir real; cp .env.test real; ln -s real link\n"
		"cp .env.test real/.env.a; cp .env.test real/.env.b; cp .env.test real/.env.c\n"
		"mkfifo .env.fifo; ln -s .env.test .env.link\n"
		"for entry in '0 api/.env.test' '0 link/.env.test' '0 .env.fifo' '0 .env.link' \\\n"
		"    '2 real/.env.a' '0 real/.env.b'; do\n"
		"  printf '100644 %s %s\\t%s\\n' $id $entry\n"
		"done | git update-index --index-info");
	resolve();
	assert_right("work/real/.env.b", "write");
	assert_right("work/api/.env.test", "deny");
	assert_right("work/link/.env.test", "deny");
	assert_right("work/real/.env.test", "deny");
	assert_right("work/real/.env.a", "deny");
	assert_right("work/.env.fifo", "deny");
	assert_right("work/.env.link", "deny");
}

TEST(a_path_gets_one_guess)
{
	make_checkout("git init -q");
	in_work("git update-index --add --cacheinfo 100644,$(git hash-object "
		"api/.env.test),api/.env.tesu\n"
		"cp .git/index alone\n"
		"git update-index --add --cacheinfo 100644,$(git rev-parse :.env),api/.env.test\n"
		"sed -i s/env.tesu/env.test/ alone .git/index");
	resolve();
	assert_right("work/api/.env.test", "deny");
	in_work("mv alone .git/index");
	resolve();
	assert_right("work/api/.env.test", "write");
}

TEST(an_odd_index_stops_no_start)
{
	static const char *const damage[] = {
		"truncate -s 40 .git/index",
		"rm .git/index; mkfifo .git/index",
		"truncate -s 1G .git/index",
		"git update-index --split-index",
	};

	for (size_t i = 0; i < COUNT_OF(damage); i++) {
		make_checkout("git init -q");
		in_work(damage[i]);
		resolve();
		assert_right("work/.env.test", "deny");
		assert_right("work/README", "write");
		assert_int_equal(strstr(scene_notes(), TOO_MUCH) != NULL, i == 2);
	}
}

TEST(a_sparse_index_has_what_is_checked_out)
{
	make_checkout("git init -q");
	in_work("git sparse-checkout set --cone --sparse-index api");
	resolve();
	assert_right("work/.env.test", "write");
	assert_right("work/web/.env.test", "deny");
}

TEST(past_the_limits_files_stay_denied)
{
	AUTO_FREE char *many = xasprintf("for i in $(seq 1000 %d); do echo $i >.env.$i; done\n"
					 "git add .env.*",
					 1000 + LIMIT_COMMITTED_FILES);
	AUTO_FREE char *last = xasprintf("work/.env.%d", 999 + LIMIT_COMMITTED_FILES);
	AUTO_FREE char *past = xasprintf("work/.env.%d", 1000 + LIMIT_COMMITTED_FILES);
	AUTO_FREE char *large = xasprintf("truncate -s %d .env.local; git add .env.local",
					  LIMIT_COMMITTED_BYTES + 1);

	make_checkout("git init -q");
	in_work(large);
	resolve();
	assert_right("work/.env.test", "write");
	assert_right("work/.env.local", "deny");
	assert_contains(scene_notes(), TOO_MUCH);

	make_checkout("git init -q");
	in_work(many);
	resolve();
	assert_right(last, "write");
	assert_right(past, "deny");
	assert_contains(scene_notes(), TOO_MUCH);
}

TEST(worktrees_submodules_and_subfolders)
{
	make_checkout("git init -q");
	in_work("git clone -q . ../other; git submodule -q add ../other lib\n"
		"git worktree add -q ../beside; git worktree add -q inner\n"
		"echo KEY=secret | tee lib/.env.local inner/.env.local >../beside/.env.local");
	resolve();
	assert_right("work/lib/.env.test", "write");
	assert_right("work/lib/.env.local", "deny");
	assert_right("work/inner/web/.env.test", "write");
	assert_right("work/inner/.env.local", "deny");
	scene_workspace("beside");
	resolve();
	assert_right("beside/.env.test", "write");
	assert_right("beside/.env.local", "deny");
	scene_workspace("work/web");
	strlist_add(&scene.request.write, scene_path("work"));
	resolve();
	assert_right("work/web/.env.test", "write");
	assert_right("work/api/.env.test", "deny");
}

TEST(a_repository_out_of_reach_vouches_for_nothing)
{
	make_checkout("git init -q");
	scene_shell("rm -rf work/.git; git init -q; git add work");
	resolve();
	assert_right("work/.env.test", "deny");
	in_work("git init -q; git add .");
	resolve();
	assert_right("work/.env.test", "write");
}

static struct policy running;

static int find_running(const struct strlist *starts, bool wants_all, struct neighbours *ret,
			struct error *error)
{
	(void)starts, (void)wants_all, (void)error;
	policy_copy(&running, ARRAY_ADD(&ret->policies));
	return 0;
}

/* Makes the latest policy that of the only running sandbox. */
static void keep_running(void)
{
	policy_done(&running);
	policy_copy(&scene.policy, &running);
	scene.request.find_neighbours = find_running;
}

static bool can_move(const char *from, const char *to)
{
	AUTO_MOUNTS struct mounts mounts = { 0 };
	AUTO_U32_ARRAY struct u32_array table = { 0 };

	mounts_parse(&mounts, "1 1 8:1 / / rw - ext4 disk rw\n", "");
	assert_int_equal(table_compile(&scene.policy, &mounts, &table, &scene.error), 0);
	const struct lookup source = table_lookup_path(&table, &mounts, scene_path(from));
	const struct lookup target = table_lookup_path(&table, &mounts, scene_path(to));
	return keeps_rights(&source.cursor, &target.cursor, S_IFDIR, false);
}

TEST(later_sandboxes_pin_the_folders_of_earlier_ones)
{
	make_checkout("git init -q");
	in_work("git rm -q web/.env.testing; git add api");
	resolve();
	keep_running();
	in_work("rm .git/index");
	for (int generation = 0; generation < 2; generation++) {
		scene_load("files: {deny: ['**/.env.*']}");
		assert_false(can_move("work/api", "work/web"));
		assert_false(can_move("work/src", "work/web"));
		assert_true(can_move("work/src", "work/lib"));
		keep_running();
	}
	scene.request.find_neighbours = NULL;
	resolve();
	assert_true(can_move("work/api", "work/web"));
	policy_done(&running);
}

TEST(a_folder_that_a_running_sandbox_can_replace_stays_denied)
{
	make_checkout("git init -q");
	in_work("git add api; mv .git/index later; git reset -q; git rm -q --cached .env.test");
	resolve();
	keep_running();
	in_work("mv later .git/index");
	resolve();
	assert_right("work/api/.env.test", "deny");
	assert_contains(scene_notes(), "api/.env.test is committed, but stays denied");
	assert_right("work/web/.env.test", "write");
	assert_right("work/.env.test", "write");
	scene_workspace("work/api");
	resolve();
	assert_right("work/api/.env.test", "deny");
	scene.request.find_neighbours = NULL;
	resolve();
	assert_right("work/api/.env.test", "write");
	policy_done(&running);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(only_what_is_committed_is_open),
		SCENE_TEST(line_ends_may_differ),
		SCENE_TEST(other_rules_still_hold),
		SCENE_TEST(a_forged_entry_opens_nothing),
		SCENE_TEST(a_path_gets_one_guess),
		SCENE_TEST(an_odd_index_stops_no_start),
		SCENE_TEST(a_sparse_index_has_what_is_checked_out),
		SCENE_TEST(past_the_limits_files_stay_denied),
		SCENE_TEST(worktrees_submodules_and_subfolders),
		SCENE_TEST(a_repository_out_of_reach_vouches_for_nothing),
		SCENE_TEST(later_sandboxes_pin_the_folders_of_earlier_ones),
		SCENE_TEST(a_folder_that_a_running_sandbox_can_replace_stays_denied),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
