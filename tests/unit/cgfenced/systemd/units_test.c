#include <fcntl.h>

#include "cgfenced/systemd/units.h"

#include "support/scene.h"
#include "support/testing.h"

static void expect_place(const char *path, const char *slice, const char *unit, const char *rest)
{
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(path);

	assert_string_equal(place.slice, slice);
	assert_string_equal(place.unit ?: (place.foreign ? "foreign" : "none"), unit);
	assert_string_equal(path + (place.unit ? place.unit_length : place.slice_length), rest);
}

TEST(the_first_name_that_is_no_slice_is_the_unit)
{
	expect_place("/user.slice/user-7.slice/session-3.scope", "user-7.slice", "session-3.scope",
		     "");
	expect_place("/user.slice/user-7.slice/user@7.service/app.slice/a.scope", "user-7.slice",
		     "user@7.service", "/app.slice/a.scope");
	expect_place("/init.scope", "-.slice", "init.scope", "");
	expect_place("/_cpu.slice/_io.service/x", "cpu.slice", "io.service", "/x");
	expect_place("/system.slice", "system.slice", "none", "");
	expect_place("/", "-.slice", "none", "/");
	expect_place("/agents/a.scope", "-.slice", "foreign", "/agents/a.scope");
	expect_place("/a.slice/.scope", "a.slice", "foreign", "/.scope");
}

static bool is_users(const char *path)
{
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(path);

	return unit_is_users(&place);
}

TEST(sessions_and_managers_are_the_users)
{
	assert_true(is_users("/user.slice/user-7.slice/session-c1.scope"));
	assert_true(is_users("/user.slice/user-7.slice/user@7.service/init.scope"));
	assert_false(is_users("/system.slice/cron.service/session-1.scope"));
	assert_false(is_users("/user.slice"));
}

TEST(the_tightest_limits_below_the_slice_count)
{
	AUTO_CLOSE int outer = -1, inner = -1;
	uint64_t limits[UNIT_LIMIT_COUNT];

	memset(limits, 0xff, sizeof(limits));
	scene_file("unit/memory.max", "4096\n");
	scene_file("unit/memory.swap.max", "0\n");
	scene_file("unit/pids.max", "max\n");
	scene_file("unit/cpu.max", "max 100000\n");
	scene_file("unit/inner/memory.max", "8192\n");
	scene_file("unit/inner/pids.max", "0\n");
	scene_file("unit/inner/cpu.max", "25000 50000\n");
	outer = open(scene_path("unit"), O_RDONLY);
	inner = open(scene_path("unit/inner"), O_RDONLY);
	unit_limits_tighten(outer, limits);
	assert_true(limits[UNIT_TASKS] == UNIT_NO_LIMIT && limits[UNIT_CPU] == UNIT_NO_LIMIT);
	unit_limits_tighten(inner, limits);
	assert_int_equal(limits[UNIT_MEMORY], 4096);
	assert_true(limits[UNIT_MEMORY_HIGH] == UNIT_NO_LIMIT);
	assert_int_equal(limits[UNIT_SWAP], 0);
	assert_int_equal(limits[UNIT_TASKS], 1);
	assert_int_equal(limits[UNIT_CPU], 500000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_name_that_is_no_slice_is_the_unit),
		cmocka_unit_test(sessions_and_managers_are_the_users),
		SCENE_TEST(the_tightest_limits_below_the_slice_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
