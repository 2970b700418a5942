#include <fcntl.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cgfence/run/notices.h"

#include "support/testing.h"

static void add(struct notices *notices, const char *type, const char *message, const char *hint)
{
	json_auto_t *event = json_pack("{s:s,s:s,s:s?,s:i}", "type", type, "message", message,
				       "hint", hint, "count", 2);

	notices_add_event(event, notices);
}

static char *finish(struct notices *notices, int fd)
{
	struct buffer text = { 0 };

	notices_finish(notices, "box");
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(fd_read_all(fd, 1 << 20, &text), 0);
	return buffer_take(&text);
}

static void test_each_once_and_escaped(void **state)
{
	AUTO_CLOSE int fd = memfd_create("stderr", 0);
	struct notices notices;

	(void)state;
	notices_init(&notices, fd);
	add(&notices, "start", "Started.", NULL);
	add(&notices, "denial", "Blocked: a\n\033[2J\\xff.", "--read $'a\\x0a'");
	add(&notices, "denial", "Blocked: a\n\033[2J\\xff.", "again");
	add(&notices, "lost", "Lost some.", NULL);
	AUTO_FREE char *text = finish(&notices, fd);
	assert_string_equal(
		text, "cgfence: Blocked: a\\x0a\\x1b[2J\\xff.\n"
		      "cgfence:   --read $'a\\x0a'\n"
		      "cgfence: Lost some.\n"
		      "cgfence: box ended with 6 denials. See: cgfence events --sandbox box\n");
}

static void test_flood_is_bounded_and_counted(void **state)
{
	AUTO_CLOSE int fd = memfd_create("stderr", 0);
	struct notices notices;

	(void)state;
	notices_init(&notices, fd);
	for (int i = 1; i <= NOTICES_BURST + 50; i++) {
		AUTO_FREE char *message = xasprintf("Blocked: %d.", i);

		add(&notices, "denial", message, NULL);
	}
	AUTO_FREE char *text = finish(&notices, fd);
	assert_string_equal(
		strstr(text, "Blocked: 20."),
		"Blocked: 20.\ncgfence: Denials not shown here: 100.\n"
		"cgfence: box ended with 140 denials. See: cgfence events --sandbox box\n");
}

static void test_held_while_the_terminal_is_raw(void **state)
{
	struct termios cooked;
	struct notices notices;
	char text[64] = "";
	int master;
	int slave;

	(void)state;
	assert_int_equal(openpty(&master, &slave, NULL, NULL, NULL), 0);
	tcgetattr(slave, &cooked);
	struct termios raw = cooked;
	cfmakeraw(&raw);
	tcsetattr(slave, TCSANOW, &raw);
	notices_init(&notices, slave);
	add(&notices, "denial", "Blocked.", NULL);
	notices.due = 0;
	notices_tick(&notices);
	assert_int_equal(notices.held.count, 1);

	tcsetattr(slave, TCSANOW, &cooked);
	notices.due = 0;
	notices_tick(&notices);
	assert_int_equal(notices.held.count, 0);
	notices_finish(&notices, "box");
	assert_true(read(master, text, strlen("cgfence: Blocked.")) > 0);
	assert_string_equal(text, "cgfence: Blocked.");
	close(master);
	close(slave);
}

static void test_stalled_reader_never_blocks(void **state)
{
	char line[1000] = "";
	int taken = 0;
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	struct async_writer async_writer = ASYNC_WRITER_INIT(ends[1]);
	memset(line, 'x', sizeof(line) - 1);
	alarm(20);
	for (int i = 0; i < 10000; i++)
		taken += async_writer_write(&async_writer, line);
	async_writer_finish(&async_writer, 50);
	alarm(0);
	assert_in_range(taken, 1, 9999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_once_and_escaped),
		cmocka_unit_test(test_flood_is_bounded_and_counted),
		cmocka_unit_test(test_held_while_the_terminal_is_raw),
		cmocka_unit_test(test_stalled_reader_never_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
