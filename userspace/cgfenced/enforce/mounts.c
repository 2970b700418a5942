#include "cgfenced/enforce/mounts.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/core/health.h"
#include "cgfenced/core/process.h"

#define HOST_MOUNTINFO HOST_PROCESS "/mountinfo"
#define VIEWS_MAX 16

static bool same_mounts(const struct mounts *a, const struct mounts *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++) {
		const struct mount *first = &a->items[i], *second = &b->items[i];

		if (first->serial != second->serial || !text_equal(first->root, second->root) ||
		    !text_equal(first->point, second->point))
			return false;
	}
	return a->count == b->count;
}

static int read_host(struct daemon *daemon, struct error *error)
{
	AUTO_MOUNTS struct mounts mounts = { 0 };
	const int result = kernel_read_mounts(&daemon->kernel, AT_FDCWD, HOST_MOUNTINFO, &mounts);

	if (result < 0)
		return fail(error, result, "cannot read the mounts (the limit is %d): %s",
			    LIMIT_MOUNTS, strerror(-result));
	if (same_mounts(&mounts, &daemon->host))
		return 0;
	SWAP(daemon->host, mounts);
	daemon->mounts_version++;
	daemon_wake(daemon);
	return 0;
}

static int on_mounts(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
		     void *daemon)
{
	struct error error;

	if (read_host(daemon, &error) < 0)
		problem_set(daemon, NULL, "mounts",
			    "Sandboxes keep their rules for the earlier mounts: %s.", error.text);
	else
		problem_clear(daemon, NULL, "mounts");
	return 0;
}

int mounts_start(struct daemon *daemon, struct error *error)
{
	static sd_event_source *watch;
	const int result = watch_fd(&watch, open(HOST_MOUNTINFO, O_RDONLY | O_CLOEXEC), EPOLLPRI,
				    on_mounts, daemon);

	if (result < 0)
		return fail(error, result, "cannot watch " HOST_MOUNTINFO ". Is /proc mounted?");
	/* A request must see every mount that was made before it. */
	sd_event_source_set_priority(watch, SD_EVENT_PRIORITY_IMPORTANT);
	return read_host(daemon, error);
}

/*
 * A rootless container's overlay was mounted in its own user namespace. Those credentials can be
 * trusted only if no process there could come by the like of them.
 */
static uint32_t mounter_namespace_of(int process)
{
	struct process_status status;

	return process_read_status(process, &status) == 0 && !status.may_hold_admin
		       ? process_namespace(process, "user")
		       : 0;
}

static int learn_view(struct sandbox *sandbox, int process, struct strlist *seen)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (process_sees_host(process) ||
	    file_read(process, "mountinfo", MOUNTINFO_BYTES_MAX, &text) < 0 ||
	    strlist_has(seen, buffer_text(&text)))
		return 0;
	if (seen->count == VIEWS_MAX)
		return -E2BIG;
	strlist_adopt(seen, buffer_take(&text));
	return kernel_read_mounts(&sandbox->daemon->kernel, process, "mountinfo",
				  &sandbox->own_view);
}

int mounts_learn_views(struct sandbox *sandbox, const struct u32_array *processes,
		       struct error *error)
{
	AUTO_STRLIST struct strlist seen = { 0 };

	/* A sandbox can mount anything anywhere, so its mounts say nothing about its children. */
	if (sandbox->parent && !sandbox->attached)
		return 0;
	FOR_EACH(pid, processes) {
		AUTO_CLOSE int process = process_open((pid_t)*pid);
		const uint32_t namespace = mounter_namespace_of(process);

		sandbox->mounter_namespace =
			pid == processes->items || namespace == sandbox->mounter_namespace
				? namespace
				: 0;
		if (!sandbox->parent && learn_view(sandbox, process, &seen) == -E2BIG)
			return fail(error, -E2BIG,
				    "its processes have more than %d mount namespaces, or one has "
				    "more than %d mounts",
				    VIEWS_MAX, LIMIT_MOUNTS);
	}
	return 0;
}
