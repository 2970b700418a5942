#include "cgfence/state/record.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define VERSION 1

int state_record_open(const char *state, struct state_record *ret, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s" RECORD_ENDING, state);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
		return fail_errno(error, "cannot open %s", path);
	json_auto_t *json = json_loadfd(fd, 0, NULL);
	if (json_get_integer(json, "version") > VERSION)
		return fail(error, -EPROTO, "%s is of a newer cgfence; upgrade, or `cgfence clean`",
			    path);
	ret->json = json_is_object(json) ? json_deep_copy(json) : json_object();
	json_object_set_new(ret->json, "version", json_integer(VERSION));
	ret->as_read = TAKE(json);
	ret->fd = TAKE_FD(fd);
	return 0;
}

void state_record_done(struct state_record *record)
{
	if (record->fd >= 0 && !json_equal(record->json, record->as_read) &&
	    ftruncate(record->fd, 0) == 0 && lseek(record->fd, 0, SEEK_SET) == 0) {
		AUTO_FREE char *line = json_to_line(record->json);

		fd_write_all(record->fd, line, strlen(line));
	}
	close_fd(&record->fd);
	json_decref(TAKE(record->json));
	json_decref(TAKE(record->as_read));
}

int state_open_folder(int root, const char *path)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_FREE char *names = xstrdup(path);
	AUTO_CLOSE int folder = openat(root, ".", flags);
	char *position;

	for (const char *name = strtok_r(names, "/", &position); name && folder >= 0;
	     name = strtok_r(NULL, "/", &position)) {
		AUTO_CLOSE int outer = folder;

		mkdirat(outer, name, 0700);
		folder = openat(outer, name, flags);
	}
	return folder < 0 ? -errno : TAKE_FD(folder);
}
