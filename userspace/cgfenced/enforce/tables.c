#include "cgfenced/enforce/tables.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgfenced/core/process.h"
#include "cgfenced/enforce/require.h"
#include "cgfenced/net/names.h"
#include "table/compile.h"

#define HOST_MOUNTINFO HOST_PROCESS "/mountinfo"
#define VIEWS_MAX 16

/* The earliest moment after `moment` at which a grant that counts for the sandbox expires. */
static uint64_t next_expiry(const struct sandbox *sandbox, uint64_t moment)
{
	uint64_t next = END_OF_TIME;

	for (; sandbox; sandbox = sandbox_next_layer(sandbox))
		FOR_EACH(grant, &sandbox->grants)
			if (grant->expires > moment && grant->expires < next)
				next = grant->expires;
	return next;
}

static int add_stage(const struct sandbox *sandbox, const struct mounts *mounts, uint64_t from,
		     uint64_t until, struct u32_array *table, struct error *error)
{
	const struct table_header header = { .expires = until == END_OF_TIME ? NEVER : until,
					     .mounter_namespace =
						     sandbox_top(sandbox)->mounter_namespace };
	struct policy granted[LAYERS_MAX] = { 0 };
	const struct ceilings *ceilings = &sandbox_top(sandbox)->ceilings;
	struct layers layers = { 0 };

	for (; sandbox; sandbox = sandbox_next_layer(sandbox), layers.count++) {
		if (sandbox->grants.count)
			policy_with_grants(&sandbox->policy, &sandbox->grants, from,
					   &granted[layers.count]);
		layers.items[layers.count] =
			sandbox->grants.count ? &granted[layers.count] : &sandbox->policy;
	}
	ceilings_add_layers(ceilings, &layers);
	const int result = table_add_stage(table, &layers, mounts, header, error);
	for (size_t i = 0; i < layers.count; i++)
		policy_done(&granted[i]);
	return result;
}

/* With more deadlines than stages, the last has no timed grant; the daemon adds them in time. */
static int add_stages(const struct sandbox *sandbox, const struct mounts *mounts,
		      struct u32_array *table, struct error *error)
{
	const uint64_t end = sandbox->expires ?: END_OF_TIME;
	uint64_t from = boot_time_now();

	for (int stage = 1;; stage++) {
		const uint64_t until = next_expiry(sandbox, from);

		if (until >= end || stage == TABLE_STAGES)
			return add_stage(sandbox, mounts, until >= end ? from : END_OF_TIME, end,
					 table, error);
		const int result = add_stage(sandbox, mounts, from, until, table, error);
		if (result < 0)
			return result;
		from = until;
	}
}

static int compile(struct sandbox *sandbox, bool check, struct u32_array *ret, struct error *error)
{
	AUTO_MOUNTS struct mounts mounts = { 0 };

	FOR_EACH(mount, &sandbox->daemon->host)
		mounts_add(&mounts, mount);
	/* A device of the old view may since have passed to a filesystem of the host's. */
	FOR_EACH(mount, &sandbox_top(sandbox)->own_view)
		if (kernel_is_alive(&sandbox->daemon->kernel, mount))
			mounts_add(&mounts, mount);
	const int result = add_stages(sandbox, &mounts, ret, error);
	if (result < 0)
		return result;
	sandbox->table_bytes = ret->count * sizeof(*ret->items);
	return check ? table_check_usable(ret, &sandbox->policy, &mounts, error) : 0;
}

int tables_compile(struct sandbox *sandbox, struct u32_array *ret, struct error *error)
{
	return compile(sandbox, true, ret, error);
}

int tables_install(struct sandbox *sandbox, struct u32_array *table, struct error *error)
{
	const int result = kernel_set_table(&sandbox->daemon->kernel, sandbox->handle, table);

	if (result < 0)
		return fail(error, -EIO, "the kernel did not take the policy: %s",
			    strerror(-result));
	sandbox->stale = false;
	tables_note_effective(sandbox);
	return 0;
}

void tables_note_effective(struct sandbox *sandbox)
{
	policy_done(&sandbox->effective);
	policy_with_grants(&sandbox->policy, &sandbox->grants, boot_time_now(),
			   &sandbox->effective);
	sandbox->digest[0] = '\0';
	names_refresh(sandbox);
}

int tables_refresh(struct sandbox *sandbox, struct error *error)
{
	AUTO_U32_ARRAY struct u32_array table = { 0 };

	return compile(sandbox, false, &table, error) ?: tables_install(sandbox, &table, error);
}

static int on_refresh(sd_event_source *source, void *context)
{
	struct daemon *daemon = context;
	struct error error;

	/* In turns, or mounts that keep changing would leave the later slots stale for ever. */
	for (uint32_t tried = 0; tried < LIMIT_SANDBOXES; tried++) {
		struct sandbox *sandbox =
			daemon->sandboxes[daemon->refresh_slot++ % LIMIT_SANDBOXES];

		if (!sandbox || !sandbox->stale)
			continue;
		sandbox->stale = false;
		if (tables_refresh(sandbox, &error) < 0)
			publish_health(daemon, sandbox, false,
				       "Sandbox %s keeps its rules for the earlier mounts: %s.",
				       sandbox->name, error.text);
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	}
	return 0;
}

void tables_refresh_all_soon(struct daemon *daemon)
{
	FOR_EACH_SANDBOX(sandbox, daemon)
		sandbox->stale = true;
	sd_event_source_set_enabled(daemon->refresh, SD_EVENT_ONESHOT);
}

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
	require_refresh(daemon);
	tables_refresh_all_soon(daemon);
	return 0;
}

static int on_mounts(sd_event_source *source, int fd, uint32_t events, void *daemon)
{
	struct error error;

	(void)source, (void)fd, (void)events;
	if (read_host(daemon, &error) < 0)
		publish_health(daemon, NULL, false,
			       "Sandboxes keep their rules for the earlier mounts: %s.",
			       error.text);
	return 0;
}

int tables_start(struct daemon *daemon, struct error *error)
{
	int result = sd_event_add_defer(daemon->loop, &daemon->refresh, on_refresh, daemon);

	if (result >= 0)
		result = watch_fd(daemon, &daemon->mount_watch,
				  open(HOST_MOUNTINFO, O_RDONLY | O_CLOEXEC), EPOLLPRI, on_mounts,
				  daemon);
	if (result < 0)
		return fail(error, result, "cannot watch " HOST_MOUNTINFO ". Is /proc mounted?");
	/* A request must see every mount that was made before it. */
	sd_event_source_set_priority(daemon->mount_watch, SD_EVENT_PRIORITY_IMPORTANT);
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

static int learn_view(struct sandbox *sandbox, int process, struct interner *seen)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const size_t known = seen->keys.count;

	if (process_sees_host(process) ||
	    file_read(process, "mountinfo", MOUNTINFO_BYTES_MAX, &text) < 0 ||
	    intern(seen, text.data, text.length) < known)
		return 0;
	return known < VIEWS_MAX ? kernel_read_mounts(&sandbox->daemon->kernel, process,
						      "mountinfo", &sandbox->own_view)
				 : -E2BIG;
}

int tables_learn_views(struct sandbox *sandbox, const struct u32_array *processes,
		       struct error *error)
{
	AUTO_INTERNER struct interner seen = { 0 };

	/* A sandbox can mount anything anywhere, so its mounts say nothing about its children. */
	if (sandbox->parent)
		return 0;
	FOR_EACH(pid, processes) {
		AUTO_CLOSE int process = process_open((pid_t)*pid);
		const uint32_t namespace = mounter_namespace_of(process);

		sandbox->mounter_namespace =
			pid == processes->items || namespace == sandbox->mounter_namespace
				? namespace
				: 0;
		if (learn_view(sandbox, process, &seen) == -E2BIG)
			return fail(error, -E2BIG,
				    "its processes have more than %d mount namespaces, or one has "
				    "more than %d mounts",
				    VIEWS_MAX, LIMIT_MOUNTS);
	}
	return 0;
}
