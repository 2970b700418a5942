#include "cgfence/roster.h"
#include "support/testing.h"

#define FIRST 77
#define SECOND (FIRST + ROSTER_LINES)

TEST(a_line_names_its_one_member_until_it_is_struck)
{
	__u64 line = 0;

	roster_enter(&line, FIRST, 5);
	roster_enter(&line, FIRST, 6);
	roster_strike(&line, SECOND);
	assert_true(roster_names(line, FIRST));
	assert_false(roster_names(line, SECOND));
	assert_int_equal((__u32)line, 6);
	roster_strike(&line, FIRST);
	assert_int_equal(line, 0);
}

TEST(a_shared_line_never_empties)
{
	__u64 line = 0;

	assert_int_equal(roster_index(FIRST), roster_index(SECOND));
	roster_enter(&line, FIRST, 5);
	roster_enter(&line, SECOND, 6);
	roster_strike(&line, FIRST);
	roster_enter(&line, FIRST, 5);
	roster_strike(&line, FIRST);
	assert_int_equal(line, ROSTER_CROWDED);
	assert_false(roster_names(line, SECOND));
}

TEST(an_id_too_long_for_a_line_is_left_to_the_map)
{
	const __u64 ids[] = { 1ULL << 48, (1ULL << 48) - 1 };
	__u64 lines[2] = { 0 };

	roster_enter(&lines[0], ids[0], 5);
	assert_int_equal(lines[0], ROSTER_CROWDED);
	assert_false(roster_names(ROSTER_CROWDED, ids[1]));
	roster_enter(&lines[1], ids[1], 5);
	assert_true(roster_names(lines[1], ids[1]));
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
