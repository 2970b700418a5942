#include "cgfenced/core/quota.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/paths.h"
#include "cgfenced/core/events.h"

/* Each may take an entry in the machine's map of filesystems, which one user must not fill. */
#define MOUNT_CHARGE (32 << 10)
/* For the last, partly used, page of each of its files. */
#define FILES_CHARGE (16 << 10)
/* The last quarter of the kernel's map holds this many for every sandbox that there can be. */
#define ASSURED_LEASES (LIMIT_ADDRESSES / 4 / LIMIT_SANDBOXES)
#define TURN_NS NANOSECONDS
#define TURNS_IN_A_BURST 120

struct usage {
	int64_t count, memory, run, leases;
};

struct usages {
	struct usage outermost, user, machine;
};

static void charge(struct usage *usage, const struct sandbox *sandbox)
{
	const size_t leases = sandbox->dns.leases ? sandbox->dns.leases->count : 0;
	const size_t kept = sandbox->record_bytes + sandbox->left_bytes;

	usage->count++;
	usage->leases += (int64_t)leases;
	usage->memory +=
		(int64_t)(kept + sandbox->table_bytes + sandbox->own_view.count * MOUNT_CHARGE);
	usage->run += (int64_t)(kept + sandbox->repeat_bytes + leases * sizeof(struct lease) +
				FILES_CHARGE);
}

static struct usages usage_of_others(const struct sandbox *sandbox)
{
	const struct sandbox *outermost = sandbox_outermost(sandbox);
	struct usages sums = { 0 };

	FOR_EACH_SANDBOX(other, sandbox->daemon) {
		if (other == sandbox)
			continue;
		charge(&sums.machine, other);
		if (other->user == sandbox->user)
			charge(&sums.user, other);
		if (sandbox_holds(outermost, other))
			charge(&sums.outermost, other);
	}
	return sums;
}

static int check_share(int64_t used, int64_t share, const char *whose, const char *where,
		       struct error *error)
{
	if (used <= share)
		return 0;
	return fail(
		error, -EDQUOT,
		"the policies of %s may take %lld MiB %s. End some sandboxes, or use fewer rules",
		whose, (long long)share >> 20, where);
}

/* The last half of /run is for the rest of the machine, and for each user's first sandbox. */
static int check_run(const struct usages *sums, struct error *error)
{
	struct statvfs run;

	if (statvfs(RUN_DIR, &run) < 0 || !run.f_blocks)
		return 0;
	const int64_t size = (int64_t)(run.f_blocks * run.f_frsize);
	RETURN_ON_ERROR(check_share(sums->outermost.run, size / 16, "a sandbox and all in it",
				    "of /run", error));
	RETURN_ON_ERROR(check_share(sums->user.run, size / 4, "a user", "of /run", error));
	if (sums->user.count > 1)
		return check_share(sums->machine.run, size / 2, "all users", "of /run", error);
	return 0;
}

int quota_check(const struct sandbox *sandbox, struct error *error)
{
	struct usages sums = usage_of_others(sandbox);

	charge(&sums.outermost, sandbox);
	charge(&sums.user, sandbox);
	if (sums.user.count > LIMIT_SANDBOXES_PER_USER)
		return fail(
			error, -EDQUOT,
			"a user may have %d sandboxes at once. End some: `cgfence ps` lists them",
			LIMIT_SANDBOXES_PER_USER);
	RETURN_ON_ERROR(check_share(sums.outermost.memory, LIMIT_TABLE_BYTES_PER_SANDBOX,
				    "a sandbox and all in it", "together", error));
	RETURN_ON_ERROR(check_share(sums.user.memory, LIMIT_TABLE_BYTES_PER_USER, "a user",
				    "together", error));
	return check_run(&sums, error);
}

uint32_t quota_of_leases(const struct sandbox *sandbox)
{
	const struct usages sums = usage_of_others(sandbox);
	int64_t left = LIMIT_ADDRESSES_PER_SANDBOX - sums.outermost.leases;

	left = MIN(left, LIMIT_ADDRESSES_PER_USER - sums.user.leases);
	left = MIN(left, LIMIT_ADDRESSES / 4L * 3 - sums.machine.leases);
	return (uint32_t)MAX(left, ASSURED_LEASES);
}

int quota_spend_turn(struct sandbox *sandbox, struct error *error)
{
	const uint64_t now = boot_time_now();

	sandbox = sandbox_outermost(sandbox);
	if (sandbox_log_quota_level(sandbox) == LOG_QUOTA_SPENT)
		return fail(error, -EDQUOT,
			    "this sandbox has filled its share of the event log. Wait, start a new "
			    "one, or raise `log.max_size` in cgfenced.yaml");
	if (sandbox->busy_until > now + TURNS_IN_A_BURST * TURN_NS)
		return fail(error, -EDQUOT,
			    "a sandbox may make %d requests or children in a burst, then one a "
			    "second. Wait a little",
			    TURNS_IN_A_BURST);
	sandbox->busy_until = MAX(sandbox->busy_until, now) + TURN_NS;
	return 0;
}
