#include <fcntl.h>
#include <openssl/sha.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "eventlog/replay.h"
#include "eventlog/verify.h"
#include "support/scene.h"

#include "support/testing.h"

#define LARGE (1 << 30)
/* A file then holds 64 KiB, or one event with this much padding. */
#define SMALL (1 << 20)
#define FILE_FILLING 60000

static struct event_log the_log;

static void open_log(off_t max_size)
{
	assert_int_equal(event_log_open(&the_log, scene_path("log"), max_size, &scene.error), 0);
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
	struct replay replay = { 0 };
	struct buffer numbers = { 0 };

	replay_start(&replay, &the_log, filter.after, filter.since);
	for (*ret_steps = 1; !replay_step(&replay, &the_log, &filter, &lines);)
		++*ret_steps;
	replay_done(&replay);
	for (const char *line = buffer_text(&lines); *line; line = strchr(line, '\n') + 1)
		buffer_printf(&numbers, "%lld ", event_line_seq(line));
	return buffer_take(&numbers);
}

#define assert_replays(expected, ...)                                                              \
	assert_text(replayed((struct event_filter){ __VA_ARGS__ }, &(int){ 0 }), expected)

static void assert_intact(json_int_t first, json_int_t last)
{
	AUTO_LOG_VERDICT struct log_verdict verdict = { 0 };

	assert_int_equal(log_verify(the_log.folder, NULL, 0, SHA256, &verdict, &scene.error), 0);
	assert_int_equal(verdict.faults, 0);
	assert_int_equal(verdict.first_seq, first);
	assert_int_equal(verdict.newest.seq, last);
}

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
	assert_intact(1, 3);
	event_log_close(&the_log);
}

static void fill_files(int count)
{
	while (count--)
		append("a", 0, FILE_FILLING);
}

static void compress_all(void)
{
	for (struct compression each; compression_begin(the_log.folder, &each) == 0;)
		assert_int_equal(compression_end(the_log.folder, &each,
						 compression_run(each.plain, each.draft)),
				 0);
}

TEST(rotation_bounds_the_log_and_replay_crosses_it)
{
	open_log(SMALL);
	fill_files(30);
	scene_shell("test $(cat log/* | wc -c) -le $((1048576 - 65536))");
	assert_int_equal(event_log_oldest_seq(&the_log), 15);
	assert_replays("15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 ", .viewer = 0);
	assert_replays("29 30 ", .after = 28);
	assert_intact(15, 30);
	event_log_set_max_size(&the_log, SMALL / 4);
	assert_replays("27 28 29 30 ", .viewer = 0);
	event_log_close(&the_log);
}

TEST(compressed_files_are_read_unless_they_are_too_old)
{
	open_log(SMALL);
	fill_files(4);
	scene_shell("touch -d 2001-01-01 log/events-000000000001.jsonl");
	compress_all();
	scene_shell("gzip -t log/events-00000000000[123].jsonl.gz && test $(ls log | wc -l) = 4");
	assert_replays("1 2 3 4 ", .viewer = 0);
	assert_replays("3 4 ", .after = 2);
	assert_replays("2 3 4 ", .since = (char[]){ "2002" });
	assert_intact(1, 4);
	event_log_close(&the_log);
}

TEST(a_reader_keeps_its_place_through_rotation_and_compression)
{
	AUTO_BUFFER struct buffer lines = { 0 };
	struct replay replay = { 0 };

	open_log(SMALL);
	replay_start(&replay, &the_log, 0, NULL);
	for (int round = 1; round <= 3; round++) {
		fill_files(round);
		append("a", 0, 0);
		compress_all();
		while (!replay_step(&replay, &the_log, NULL, &lines))
			continue;
	}
	scene_file("read", lines.data);
	scene_shell("zcat -f log/events-* log/events.jsonl | cmp - read");
	replay_done(&replay);
	event_log_close(&the_log);
}

TEST(a_crash_at_any_step_of_a_rotation_loses_nothing)
{
	static const char *const wreckage[] = {
		"mv events.jsonl events-000000000003.jsonl",
		"mv events.jsonl events-000000000003.jsonl && touch events.jsonl",
		"gzip <events-000000000001.jsonl | head -c 50 >compressing.tmp",
		"gzip -k events-000000000001.jsonl",
		"mv events.jsonl events-000000000003.jsonl && gzip events-*",
	};

	for (size_t i = 0; i < COUNT_OF(wreckage); i++) {
		AUTO_FREE char *script = xasprintf("cd log && %s", wreckage[i]);

		open_log(SMALL);
		fill_files(3);
		event_log_close(&the_log);
		scene_shell(script);
		open_log(SMALL);
		fill_files(2);
		assert_replays("1 2 3 4 5 ", .viewer = 0);
		compress_all();
		assert_intact(1, 5);
		event_log_close(&the_log);
		scene_shell("test $(ls log | wc -l) = 5 && rm -r log");
	}
}

TEST(a_file_pruned_while_it_is_compressed_stays_gone)
{
	struct compression slow;

	open_log(SMALL);
	fill_files(2);
	assert_int_equal(compression_begin(the_log.folder, &slow), 0);
	fill_files(28);
	assert_int_equal(
		compression_end(the_log.folder, &slow, compression_run(slow.plain, slow.draft)), 0);
	assert_intact(15, 30);
	event_log_close(&the_log);
}

TEST(logging_goes_on_when_the_file_is_removed_or_emptied)
{
	open_log(LARGE);
	append("a", 0, 0);
	scene_shell("rm -r log");
	append("a", 0, 0);
	assert_replays("2 ", .viewer = 0);
	scene_shell(": >log/events.jsonl");
	append("a", 0, 0);
	assert_replays("3 ", .viewer = 0);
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
		SCENE_TEST(compressed_files_are_read_unless_they_are_too_old),
		SCENE_TEST(a_reader_keeps_its_place_through_rotation_and_compression),
		SCENE_TEST(a_crash_at_any_step_of_a_rotation_loses_nothing),
		SCENE_TEST(a_file_pruned_while_it_is_compressed_stays_gone),
		SCENE_TEST(logging_goes_on_when_the_file_is_removed_or_emptied),
		SCENE_TEST(resuming_skips_what_came_before_even_among_long_lines),
		SCENE_TEST(a_full_disk_delays_lines_but_tears_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
