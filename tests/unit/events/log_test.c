#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cgfence/limits.h"
#include "events/replay.h"
#include "support/scene.h"
#include "util/file.h"

#include "support/testing.h"

#define LARGE (1 << 30)

static struct event_log the_log;

static void open_log(off_t rotate_at)
{
	assert_int_equal(event_log_open(&the_log, scene_path("log"), rotate_at, &scene.error), 0);
}

static void append(const char *sandbox, uid_t owner, int padding)
{
	json_auto_t *event = event_create(
		"denial", &(struct event_subject){ sandbox, "0123456789ab", "base", owner }, NULL);

	event_say(event, "%*s", padding, "");
	free(event_log_append(&the_log, event));
}

/* The `seq`s that a client would be sent. */
static char *replayed(struct event_filter filter, int *ret_steps)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	struct replay replay = REPLAY_INIT;
	struct buffer numbers = { 0 };

	replay_start(&replay, &the_log, filter.after);
	for (*ret_steps = 1; !replay_step(&replay, &the_log, &filter, &lines);)
		++*ret_steps;
	replay_done(&replay);
	for (const char *line = buffer_text(&lines); *line; line = strchr(line, '\n') + 1)
		buffer_printf(&numbers, "%lld ", event_line_seq(line));
	return buffer_take(&numbers);
}

#define assert_replays(expected, ...)                                                              \
	assert_text(replayed((struct event_filter){ __VA_ARGS__ }, &(int){ 0 }), expected)

TEST(a_user_is_shown_only_their_own)
{
	open_log(LARGE);
	append("mine", 1000, 0);
	append("theirs", 1001, 0);
	append("other", 1000, 0);
	assert_replays("1 2 3 ", .viewer = 0);
	assert_replays("1 3 ", .viewer = 1000);
	assert_replays("", .viewer = 1000, .sandbox = (char[]){ "theirs" });
	assert_replays("3 ", .viewer = 1000, .sandbox = (char[]){ "other" });
	assert_replays("", .sandbox = (char[]){ "other" }, .by_id = true);
	assert_replays("", .since = (char[]){ "9999" });
	event_log_close(&the_log);
}

TEST(a_torn_line_loses_no_other_and_numbers_go_on)
{
	open_log(LARGE);
	append("a", 0, 100000);
	assert_int_equal(fd_write_all(the_log.fd, "{\"v\":1,\"seq\":2,\"ti", 18), 0);
	event_log_close(&the_log);
	open_log(LARGE);
	append("a", 0, 0);
	assert_replays("1 3 ", .viewer = 0);
	event_log_close(&the_log);
}

TEST(rotation_bounds_the_log_and_replay_crosses_it)
{
	open_log(1);
	for (int i = 0; i < LIMIT_LOG_FILES + 2; i++)
		append("a", 0, 0);
	assert_replays("3 4 5 6 ", .viewer = 0);
	assert_replays("5 6 ", .after = 4);
	assert_int_equal(access(scene_path("log/events.jsonl.4"), F_OK), -1);
	event_log_close(&the_log);
}

TEST(resuming_skips_what_came_before_even_among_long_lines)
{
	int steps;

	open_log(LARGE);
	for (int i = 0; i < 200; i++)
		append("a", 0, i % 2 ? 30000 : 0);
	assert_text(replayed((struct event_filter){ .after = 198 }, &steps), "199 200 ");
	assert_in_range(steps, 1, 4);
	event_log_close(&the_log);
}

TEST(a_full_disk_delays_lines_but_tears_none)
{
	struct rlimit usual;

	open_log(LARGE);
	append("a", 0, 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ (rlim_t)the_log.size + 10, usual.rlim_max });
	append("a", 0, 0);
	const bool was_backed_up = event_log_is_backed_up(&the_log);
	append("a", 0, 5 << 20);
	append("a", 0, 0);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(the_log.failure, -EFBIG);
	assert_true(!was_backed_up && event_log_is_backed_up(&the_log));
	assert_replays("1 2 3 ", .viewer = 0);

	event_log_flush(&the_log);
	append("a", 0, 0);
	assert_int_equal(the_log.failure, 0);
	assert_replays("1 2 3 4 ", .viewer = 0);
	event_log_close(&the_log);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_user_is_shown_only_their_own),
		SCENE_TEST(a_torn_line_loses_no_other_and_numbers_go_on),
		SCENE_TEST(rotation_bounds_the_log_and_replay_crosses_it),
		SCENE_TEST(resuming_skips_what_came_before_even_among_long_lines),
		SCENE_TEST(a_full_disk_delays_lines_but_tears_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
