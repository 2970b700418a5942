#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "support/scene.h"

#include "support/testing.h"

TEST(reading_stops_at_the_limit)
{
	AUTO_BUFFER struct buffer text = { 0 };

	scene_file("a", "12345");
	assert_int_equal(file_read(AT_FDCWD, scene_path("a"), 4, &text), -EFBIG);
	assert_int_equal(file_read(AT_FDCWD, scene_path("a"), 5, &text), 0);
	assert_string_equal(buffer_text(&text), "12345");
	assert_int_equal(file_read(AT_FDCWD, scene_path("b"), 5, &text), -ENOENT);
	assert_int_equal(file_read(AT_FDCWD, scene_path("work"), 5, &text), -EISDIR);
}

TEST(a_fifo_without_a_writer_is_empty)
{
	AUTO_BUFFER struct buffer text = { 0 };

	assert_int_equal(mkfifo(scene_path("fifo"), 0600), 0);
	assert_int_equal(file_read(AT_FDCWD, scene_path("fifo"), 5, &text), 0);
	assert_int_equal(text.length, 0);
}

TEST(writing_needs_a_file_and_reports_failure)
{
	scene_file("a", "old");
	scene_link("link", "a");
	assert_int_equal(file_write(AT_FDCWD, scene_path("a"), "new"), 0);
	assert_int_equal(file_write(AT_FDCWD, scene_path("b"), "x"), -ENOENT);
	assert_int_equal(file_write(AT_FDCWD, scene_path("link"), "x"), -ELOOP);
	assert_int_equal(file_write(AT_FDCWD, "/dev/full", "x"), -ENOSPC);
	scene_shell("test $(cat a) = new");
}

TEST(a_failed_replacement_leaves_nothing_behind)
{
	assert_int_equal(file_replace(scene_path("work"), "x", 0600), -EISDIR);
	assert_int_equal(file_replace(scene_path("no/a"), "x", 0600), -ENOENT);
	assert_int_equal(file_replace(scene_path("work/a"), "x", 0640), 0);
	scene_shell("test \"$(ls)\" = work; test $(stat -c %a work/a) = 640");
}

TEST(folders_are_made_with_their_parents)
{
	assert_int_equal(folder_make(scene_path("a/b/c"), 0700), 0);
	assert_int_equal(folder_make(scene_path("a/b/c"), 0700), 0);
	scene_shell("test $(stat -c %a a/b/c) = 700; touch file");
	assert_int_equal(folder_make(scene_path("file/a/b"), 0700), -ENOTDIR);
}

TEST(a_buffer_grows_and_shrinks_from_the_front)
{
	AUTO_BUFFER struct buffer buffer = { 0 };

	assert_string_equal(buffer_text(&buffer), "");
	for (int i = 0; i < 1000; i++)
		buffer_printf(&buffer, "%03d", i);
	buffer_drop_front(&buffer, 2994);
	assert_string_equal(buffer_text(&buffer), "998999");
	buffer_drop_front(&buffer, 7);
	assert_text(buffer_take(&buffer), "");
}

TEST(an_error_can_quote_itself_and_errno)
{
	error_set(&scene.error, "inner");
	errno = ENOENT;
	assert_int_equal(fail_errno(&scene.error, "outer: %s", scene.error.text), -ENOENT);
	assert_string_equal(scene.error.text, "outer: inner: No such file or directory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(reading_stops_at_the_limit),
		SCENE_TEST(a_fifo_without_a_writer_is_empty),
		SCENE_TEST(writing_needs_a_file_and_reports_failure),
		SCENE_TEST(a_failed_replacement_leaves_nothing_behind),
		SCENE_TEST(folders_are_made_with_their_parents),
		SCENE_TEST(a_buffer_grows_and_shrinks_from_the_front),
		SCENE_TEST(an_error_can_quote_itself_and_errno),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
