#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cgfence/run/scratch.h"

#include "support/testing.h"

static char *make_scratch(void)
{
	struct error error;
	char *path = NULL;

	assert_int_equal(scratch_make("/tmp", &path, &error), 0);
	return path;
}

static void test_deeper_than_the_descriptor_limit(void **state)
{
	AUTO_FREE char *path = make_scratch();
	AUTO_CLOSE int fd = open(path, O_RDONLY);

	(void)state;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }), 0);
	assert_int_equal(mkdirat(fd, "deep-0", 0), 0);
	for (int depth = 0; depth < 1500; depth++) {
		AUTO_CLOSE int parent = fd;

		assert_int_equal(mkdirat(parent, "a folder", 0700), 0);
		assert_int_equal(mkfifoat(parent, "fifo", 0), 0);
		fd = openat(parent, "a folder", O_RDONLY);
		assert_int_equal(fchmod(parent, 0), 0);
	}
	assert_int_equal(scratch_remove(path), 0);
	assert_int_equal(access(path, F_OK), -1);
	assert_int_equal(scratch_remove(path), 0);
}

static void test_links_are_not_followed(void **state)
{
	AUTO_FREE char *path = make_scratch();
	AUTO_FREE char *outside = make_scratch();
	AUTO_FREE char *link = xasprintf("%s/link", path);
	AUTO_FREE char *precious = xasprintf("%s/precious", outside);
	struct stat status;

	(void)state;
	assert_int_equal(mkdir(precious, 0700), 0);
	assert_int_equal(chmod(outside, 0750), 0);
	assert_int_equal(symlink(outside, link), 0);
	assert_true(scratch_remove(link) < 0);
	assert_int_equal(scratch_remove(path), 0);
	assert_int_equal(access(precious, F_OK), 0);
	assert_int_equal(stat(outside, &status), 0);
	assert_int_equal(status.st_mode & 0777, 0750);
	assert_int_equal(scratch_remove(outside), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_deeper_than_the_descriptor_limit),
		cmocka_unit_test(test_links_are_not_followed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
