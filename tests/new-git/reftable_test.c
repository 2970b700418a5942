/* What differs for a copy in the reftable format. */
#include "base/text.h"
#include "cgfence/copy/refs.h"
#include "support/copying.h"

#include "support/testing.h"

static void make_in_tables(void)
{
	make_repository();
	assert_int_equal(refs_format_at(scene_path("work/.git")), REFS_IN_TABLES);
}

TEST(test_many_refs_and_a_symbolic_one)
{
	make_in_tables();
	in_real("seq -f \"create refs/tags/old%g $(git rev-parse HEAD)\" 20000 | git update-ref "
		"--stdin\n"
		"git symbolic-ref refs/heads/alias refs/heads/main");
	make_copy();
	in_copy("same $(git tag | wc -l) 20000; touch a; commit second; git tag -am note v1\n"
		"git tag -d old7 >/dev/null; git gc -q; git branch topic");
	expect("apply box", 0);
	assert_lacks(copying.out, "alias");
	in_real(CLEAN TIP_IS("alias", "second") TIP_IS("v1", "second")
			TIP_IS("topic", "second") "same $(git tag | wc -l) 20001; git refs verify");
}

TEST(test_an_unfinished_pick_is_found_in_the_tables)
{
	make_in_tables();
	in_real("git switch -qc side; echo side >README; commit side; git switch -q main\n"
		"echo main >README; commit main");
	make_copy();
	in_copy("touch a; commit second");
	in_real("git cherry-pick side >/dev/null 2>&1 || [ ! -e .git/CHERRY_PICK_HEAD ]");
	expect("diff box", 0);
	assert_contains(copying.err, "in the middle of a merge");
	in_real("git cherry-pick --abort");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("", "second"));
}

TEST(test_damaged_tables_bring_nothing)
{
	make_in_tables();
	make_copy();
	in_copy("touch a; commit second; cp -R .git/reftable ~; truncate -s -1 "
		".git/reftable/*.ref");
	expect("apply box", 1);
	assert_contains(copying.err, "its refs cannot be read");
	in_real("[ ! -e a ]\n" TIP_IS("", "first"));
	in_copy("cp ~/reftable/* .git/reftable");
	expect("apply box", 0);
	in_real(CLEAN TIP_IS("", "second"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COPY_TEST(test_many_refs_and_a_symbolic_one),
		COPY_TEST(test_an_unfinished_pick_is_found_in_the_tables),
		COPY_TEST(test_damaged_tables_bring_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
