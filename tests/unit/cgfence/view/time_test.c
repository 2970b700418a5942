#include <errno.h>

#include "cgfence/view/time.h"

#include "support/testing.h"

#define NOON 1798200000 /* 2026-12-25T12:00:00Z */

static void test_since(void **state)
{
	static const char *const cases[][2] = {
		{ "10m", "2026-12-25T11:50:00.000005Z" },
		{ "1d1h30s", "2026-12-24T10:59:30.000005Z" },
		{ "99999w", "1970-01-01T00:00:00.000005Z" },
		{ "2026-12-25T08:30:00.123456Z", "2026-12-25T08:30:00.123456Z" },
		{ "2026-12-25T08:30:00.5-01:30", "2026-12-25T10:00:00.500000Z" },
		{ "2026-12-25 08:30", "2026-12-25T06:30:00.000000Z" },
		{ "2026-12-25", "2026-12-24T22:00:00.000000Z" },
	};
	struct error error;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *moment = NULL;

		assert_int_equal(moment_from_since(cases[i][0], (struct timespec){ NOON, 5000 },
						   &moment, &error),
				 0);
		assert_string_equal(moment, cases[i][1]);
	}
}

static void test_not_times(void **state)
{
	static const char *const cases[] = { "",
					     "10",
					     "m",
					     "-5m",
					     "1.5h",
					     "2026-13-01",
					     "2026-12-25T",
					     "2026-12-25x",
					     "99999999999999999999s" };
	struct error error;
	char *moment = NULL;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(
			moment_from_since(cases[i], (struct timespec){ 0 }, &moment, &error),
			-EINVAL);
}

static void test_for_people(void **state)
{
	static const struct {
		time_t later;
		const char *age;
	} cases[] = {
		{ -5, "0s" }, { 59, "59s" }, { 60, "1m" }, { 7300, "2h" }, { 864000, "10d" }
	};
	AUTO_FREE char *local = moment_for_people("2026-12-25T12:00:00.999999Z");

	(void)state;
	assert_string_equal(local, "2026-12-25 14:00:00");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *age = moment_age("2026-12-25T12:00:00Z", NOON + cases[i].later);

		assert_string_equal(age, cases[i].age);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_since),
		cmocka_unit_test(test_not_times),
		cmocka_unit_test(test_for_people),
	};

	setenv("TZ", "EET-2", 1);
	tzset();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
