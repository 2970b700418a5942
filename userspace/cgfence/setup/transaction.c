/* Carrying a plan out, and back. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/setup/plan.h"
#include "cgfence/setup/system_tool.h"

/* A unified kernel image holds a whole initramfs. */
#define SAVED_BYTES (1 << 30)

void paths_matching(const char *pattern, struct strlist *ret)
{
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		strlist_add(ret, found.gl_pathv[i]);
	globfree(&found);
}

/* GRUB reads a filesystem without replaying its journal, so fsync() of the file is not enough. */
static void sync_filesystem_of(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_CLOSE int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	syncfs(folder);
}

static int fill_draft(int draft, const char *path, const void *bytes, size_t length)
{
	struct stat old = { .st_mode = 0644, .st_uid = geteuid(), .st_gid = getegid() };

	stat(path, &old);
	/* FAT, where boot loaders keep their files, has neither owners nor modes. */
	if ((fchown(draft, old.st_uid, old.st_gid) < 0 || fchmod(draft, old.st_mode & 07777) < 0) &&
	    errno != EPERM)
		return -errno;
	const int result = fd_write_all(draft, bytes, length);
	return result == 0 && fsync(draft) < 0 ? -errno : result;
}

int boot_file_replace(const char *path, const void *bytes, size_t length)
{
	AUTO_FREE char *target = realpath(path, NULL) ?: xstrdup(path);
	AUTO_FREE char *folder = xstrdup(target);
	AUTO_FREE char *draft_path = xasprintf("%s.XXXXXX", target);

	folder_make(dirname(folder), 0755);
	AUTO_CLOSE int draft = mkostemp(draft_path, O_CLOEXEC);
	if (draft < 0)
		return -errno;
	int result = fill_draft(draft, target, bytes, length);
	if (result == 0 && rename(draft_path, target) < 0)
		result = -errno;
	if (result < 0)
		unlink(draft_path);
	return result;
}

static int save(const char *path, struct backup *backup, struct error *error)
{
	AUTO_BUFFER struct buffer content = { 0 };
	const int result = file_read(AT_FDCWD, path, SAVED_BYTES, &content);

	if (result < 0 && result != -ENOENT)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	struct saved_file *saved = ARRAY_ADD(&backup->files);
	saved->path = xstrdup(path);
	saved->existed = result == 0;
	SWAP(saved->content, content);
	return 0;
}

static void list_outputs(const struct plan *plan, struct strlist *ret)
{
	FOR_EACH(pattern, &plan->outputs)
		paths_matching(*pattern, ret);
}

static int save_all(const struct plan *plan, struct backup *backup, struct error *error)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	int result = 0;

	FOR_EACH(change, &plan->files)
		strlist_add(&paths, change->path);
	list_outputs(plan, &paths);
	FOR_EACH(path, &paths)
		result = result ?: save(*path, backup, error);
	if (result < 0)
		backup_done(backup);
	return result;
}

static int remove_file(const char *path)
{
	return unlink(path) < 0 && errno != ENOENT ? -errno : 0;
}

static int change_file(const struct file_change *change, struct error *error)
{
	const int result = change->after ? boot_file_replace(change->path, change->after,
							     strlen(change->after))
					 : remove_file(change->path);

	if (result < 0)
		return fail(error, result, "cannot change %s: %s", change->path, strerror(-result));
	return 0;
}

static void sync_all(const struct backup *backup)
{
	FOR_EACH(saved, &backup->files)
		sync_filesystem_of(saved->path);
}

int plan_carry_out(const struct plan *plan, struct backup *backup, struct error *error)
{
	AUTO_BUFFER struct buffer output = { 0 };
	int result = save_all(plan, backup, error);

	FOR_EACH(change, &plan->files)
		result = result ?: change_file(change, error);
	FOR_EACH(command, &plan->commands)
		result = result ?: system_tool_run(command->items, &output, error);
	sync_all(backup);
	return result;
}

static bool is_unchanged(const struct saved_file *saved)
{
	AUTO_BUFFER struct buffer now = { 0 };

	return file_read(AT_FDCWD, saved->path, SAVED_BYTES, &now) == 0 &&
	       now.length == saved->content.length &&
	       memcmp(buffer_text(&now), buffer_text(&saved->content), now.length) == 0;
}

static int restore(const struct saved_file *saved)
{
	const struct buffer *content = &saved->content;

	if (!saved->existed)
		return remove_file(saved->path);
	if (is_unchanged(saved))
		return 0;
	const int result = boot_file_replace(saved->path, content->data, content->length);
	if (result != -ENOSPC)
		return result;
	/* A full /boot is the usual failure, and the spoilt file's own blocks are all there is. */
	AUTO_CLOSE int fd = open(saved->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	return fd < 0 ? -errno : fd_write_all(fd, content->data, content->length);
}

static bool was_saved(const struct backup *backup, const char *path)
{
	FOR_EACH(saved, &backup->files)
		if (text_equal(saved->path, path))
			return true;
	return false;
}

void plan_roll_back(const struct plan *plan, const struct backup *backup, struct error *error)
{
	AUTO_FREE char *cause = xstrdup(error->text);
	AUTO_STRLIST struct strlist outputs = { 0 };
	AUTO_STRLIST struct strlist lost = { 0 };

	if (backup->files.count)
		list_outputs(plan, &outputs);
	FOR_EACH(path, &outputs)
		if (!was_saved(backup, *path))
			remove_file(*path);
	FOR_EACH(saved, &backup->files)
		if (restore(saved) < 0)
			strlist_add(&lost, saved->path);
	sync_all(backup);
	AUTO_FREE char *names = strlist_join(&lost, ", ");
	if (lost.count)
		error_set(error, "%s. Could not put back %s: mend that before you reboot.", cause,
			  names);
	else
		error_set(error, "%s. The boot files are as they were.", cause);
}

void backup_done(struct backup *backup)
{
	FOR_EACH(saved, &backup->files) {
		free(saved->path);
		buffer_done(&saved->content);
	}
	free(backup->files.items);
	*backup = (struct backup){ 0 };
}
