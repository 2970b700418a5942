#include "left/git_paths.h"
#include "support/scene.h"

#include "support/testing.h"

static const char *const layouts[] = {
	"git init -q",
	"git init -q --object-format=sha256",
	"git init -q; git config index.version 4",
	"git init -q; git config index.threads 3",
	"git init -q; git config index.threads 3; git config index.version 4",
	"git init -q; git config core.untrackedCache true",
};

static void make_index(const char *layout, const char *then)
{
	AUTO_FREE char *script =
		xasprintf("rm -rf work; mkdir work; cd work; %s\n"
			  "mkdir -p zz Qgit src; touch zz/key Qgit/x src/a src/b.git src/..c new\n"
			  "git add zz Qgit src; git add -N new; git write-tree >/dev/null\n%s",
			  layout, then);

	scene_shell(script);
}

static bool misleads(const char *name)
{
	return git_file_may_mislead(scene_path(name));
}

TEST(what_git_writes_is_sound)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		make_index(layouts[i], "");
		assert_false(misleads("work/.git/index"));
	}
	make_index("git init -q",
		   "git update-index --split-index; cp .git/sharedindex.* .git/copy");
	assert_false(misleads("work/.git/index"));
	assert_false(misleads("work/.git/copy"));
}

TEST(a_path_out_of_the_checkout_is_found)
{
	static const char *const forgeries[] = {
		"sed -i 's|zz/key|../key|' .git/index",
		"sed -i 's|zz/key|/z/key|' .git/index",
		"sed -i 's|Qgit/x|.GIT/x|' .git/index",
		"truncate -s 100 .git/index",
		"ln .git/index kept",
	};

	for (size_t i = 0; i < COUNT_OF(layouts); i++)
		for (size_t j = 0; j < COUNT_OF(forgeries); j++) {
			make_index(layouts[i], forgeries[j]);
			assert_true(misleads("work/.git/index"));
		}
}

TEST(a_table_that_points_past_the_entries_is_found)
{
	make_index(layouts[3], "at=$(grep -aob IEOT .git/index | cut -d: -f1)\n"
			       "printf '\\1' | dd of=.git/index bs=1 seek=$((at + 14)) "
			       "conv=notrunc status=none");
	assert_true(misleads("work/.git/index"));
}

TEST(a_linked_worktree_has_its_repositorys_hash)
{
	make_index(layouts[1], "git -c user.name=A -c user.email=a@example.org commit -qm one\n"
			       "git worktree add -q tree");
	assert_false(misleads("work/.git/worktrees/tree/index"));
}

TEST(only_pending_conflicts_and_real_indexes_count)
{
	scene_file("done/MERGE_RR", "");
	scene_file("pending/MERGE_RR", "1111\t.env");
	scene_file("refs/heads/index", "1111\n");
	assert_false(misleads("done/MERGE_RR"));
	assert_true(misleads("pending/MERGE_RR"));
	assert_false(misleads("refs/heads/index"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(what_git_writes_is_sound),
		SCENE_TEST(a_path_out_of_the_checkout_is_found),
		SCENE_TEST(a_table_that_points_past_the_entries_is_found),
		SCENE_TEST(a_linked_worktree_has_its_repositorys_hash),
		SCENE_TEST(only_pending_conflicts_and_real_indexes_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
