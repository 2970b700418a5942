#include "cgfence/member_cache.h"
#include "support/testing.h"

#define FIRST 77
#define SECOND (FIRST + MEMBER_CACHE_SLOTS)

TEST(a_line_names_its_one_member_until_it_is_struck)
{
	__u64 line = 0;

	member_cache_add(&line, FIRST, 5);
	member_cache_add(&line, FIRST, 6);
	member_cache_remove(&line, SECOND);
	assert_true(member_cache_holds(line, FIRST));
	assert_false(member_cache_holds(line, SECOND));
	assert_int_equal((__u32)line, 6);
	member_cache_remove(&line, FIRST);
	assert_int_equal(line, 0);
}

TEST(a_shared_line_never_empties)
{
	__u64 line = 0;

	assert_int_equal(member_cache_index(FIRST), member_cache_index(SECOND));
	member_cache_add(&line, FIRST, 5);
	member_cache_add(&line, SECOND, 6);
	member_cache_remove(&line, FIRST);
	member_cache_add(&line, FIRST, 5);
	member_cache_remove(&line, FIRST);
	assert_int_equal(line, MEMBER_CACHE_COLLIDED);
	assert_false(member_cache_holds(line, SECOND));
}

TEST(an_id_too_long_for_a_line_is_left_to_the_map)
{
	const __u64 ids[] = { 1ULL << 48, (1ULL << 48) - 1 };
	__u64 lines[2] = { 0 };

	member_cache_add(&lines[0], ids[0], 5);
	assert_int_equal(lines[0], MEMBER_CACHE_COLLIDED);
	assert_false(member_cache_holds(MEMBER_CACHE_COLLIDED, ids[1]));
	member_cache_add(&lines[1], ids[1], 5);
	assert_true(member_cache_holds(lines[1], ids[1]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_names_its_one_member_until_it_is_struck),
		cmocka_unit_test(a_shared_line_never_empties),
		cmocka_unit_test(an_id_too_long_for_a_line_is_left_to_the_map),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
