#include "base/memory.h"
#include "bundle/schedule.h"
#include "bundle/trial.h"

#include "support/testing.h"

TEST(pauses_spread_a_quarter_either_way)
{
	assert_int_equal(poll_pause(300, 0, 0), 225000);
	assert_int_equal(poll_pause(300, 0, 150000), 375000);
	assert_in_range(poll_pause(300, 0, UINT64_MAX), 225000, 375000);
}

TEST(failures_back_off_to_four_intervals)
{
	static const uint64_t seconds[] = { 30, 60, 120, 240, 480, 960, 1200, 1200 };

	for (unsigned int i = 0; i < COUNT_OF(seconds); i++)
		assert_int_equal(poll_pause(300, i + 1, 0), seconds[i] * 750);
	assert_int_equal(poll_pause(300, 100000, 0), 1200 * 750);
	assert_int_equal(poll_pause(1, 1, 0), 750);
}

TEST(a_tenth_of_the_machines_draw_a_lot_below_ten)
{
	unsigned int count = 0;

	for (int i = 0; i < 10000; i++) {
		AUTO_FREE char *machine = xasprintf("%032x", i);

		assert_in_range(trial_lot(machine), 0, 99);
		count += trial_lot(machine) < 10;
	}
	assert_in_range(count, 900, 1100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pauses_spread_a_quarter_either_way),
		cmocka_unit_test(failures_back_off_to_four_intervals),
		cmocka_unit_test(a_tenth_of_the_machines_draw_a_lot_below_ten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
