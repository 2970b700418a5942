#include <string.h>

#include "eventlog/log_quota.h"

#include "support/testing.h"

#define LOG_BYTES (128 << 20)
#define SECOND 1000000000ULL
#define DAY (86400 * SECOND)

static bool admits(struct log_quota *log_quota, uint64_t now, const char *op, const char *rule)
{
	json_auto_t *event = json_pack("{ss ss ss}", "type", "denial", "op", op, "rule", rule);

	return log_quota_admits(log_quota, LOG_BYTES, now, event);
}

TEST(a_week_of_flooding_leaves_a_quarter_of_the_log_to_the_others)
{
	AUTO(log_quota_done) struct log_quota log_quota = { 0 };
	const size_t largest_denial = 16 << 10;
	size_t written = 0;

	for (uint64_t now = SECOND; now < 7 * DAY; now += 5 * SECOND)
		while (admits(&log_quota, now, "read", "default")) {
			log_quota_charge(&log_quota, LOG_BYTES, now, largest_denial);
			written += largest_denial;
		}
	assert_in_range(written, LOG_BYTES / 16 * 11, LOG_BYTES / 4 * 3);
}

TEST(the_reserve_takes_one_denial_of_each_kind_at_a_time)
{
	AUTO(log_quota_done) struct log_quota log_quota = { 0 };

	log_quota_charge(&log_quota, LOG_BYTES, SECOND, LOG_BYTES / 4 + (1 << 20));
	assert_true(admits(&log_quota, SECOND, "read", "default"));
	assert_false(admits(&log_quota, SECOND, "read", "default"));
	assert_true(admits(&log_quota, SECOND, "write", "default"));
	assert_true(admits(&log_quota, SECOND, "read", "hide ~/.ssh"));
	assert_true(admits(&log_quota, 601 * SECOND, "read", "default"));

	log_quota_charge(&log_quota, LOG_BYTES, 601 * SECOND, LOG_BYTES / 16);
	assert_false(admits(&log_quota, 601 * SECOND, "read", "hide ~/.aws"));
	assert_int_equal(log_quota_level(&log_quota, LOG_BYTES, DAY), LOG_QUOTA_RESERVE);
	assert_int_equal(log_quota_level(&log_quota, LOG_BYTES, 2 * DAY), LOG_QUOTA_OPEN);
}

TEST(a_start_is_always_logged_but_may_lose_its_bulk)
{
	AUTO(log_quota_done) struct log_quota log_quota = { 0 };
	json_auto_t *start =
		json_pack("{ss ss s{} s[]}", "type", "start", "digest", "d", "rules", "command");

	assert_true(log_quota_admits(&log_quota, LOG_BYTES, SECOND, start));
	assert_int_equal(json_object_size(start), 4);
	log_quota_charge(&log_quota, LOG_BYTES, SECOND, LOG_BYTES);
	assert_true(log_quota_admits(&log_quota, LOG_BYTES, SECOND, start));
	AUTO_FREE char *text = json_dumps(start, JSON_COMPACT);
	assert_string_equal(
		text, "{\"type\":\"start\",\"digest\":\"d\",\"omitted\":[\"rules\",\"command\"]}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_week_of_flooding_leaves_a_quarter_of_the_log_to_the_others),
		cmocka_unit_test(the_reserve_takes_one_denial_of_each_kind_at_a_time),
		cmocka_unit_test(a_start_is_always_logged_but_may_lose_its_bulk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
