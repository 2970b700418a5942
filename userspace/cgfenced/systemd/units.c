#include "cgfenced/systemd/units.h"

#include <bpf/bpf.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <sys/xattr.h>

#include "cgroup/cgroup.h"

#define PROGRAMS_PER_HOOK 64 /* the kernel's own limit */
#define MICROSECONDS 1000000

static const struct {
	const char *file, *property;
	uint64_t least; /* that systemd accepts */
} limit_kinds[UNIT_LIMIT_COUNT] = {
	[UNIT_MEMORY] = { "memory.max", "MemoryMax", 1 },
	[UNIT_MEMORY_HIGH] = { "memory.high", "MemoryHigh", 1 },
	[UNIT_SWAP] = { "memory.swap.max", "MemorySwapMax", 0 },
	[UNIT_TASKS] = { "pids.max", "TasksMax", 1 },
	[UNIT_CPU] = { "cpu.max", "CPUQuotaPerSecUSec", 1 },
};

/* Those on which systemd's settings put programs. */
static const enum bpf_attach_type filter_hooks[] = {
	BPF_CGROUP_INET_INGRESS, BPF_CGROUP_INET_EGRESS, BPF_CGROUP_DEVICE,
	BPF_CGROUP_INET4_BIND,   BPF_CGROUP_INET6_BIND,
};

static bool matches(const char *name, const char *pattern)
{
	return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

/* systemd puts an underscore before a name that could be taken for one of the kernel's files. */
static char *name_at(const char *slash)
{
	const char *name = slash + 1 + (slash[1] == '_');

	return xstrndup(name, strcspn(name, "/"));
}

struct unit_place unit_place_of(const char *path)
{
	struct unit_place place = { .slice = xstrdup("-.slice") };

	while (path[place.slice_length] && path[place.slice_length + 1]) {
		const char *slash = path + place.slice_length;
		const size_t end = (size_t)(strchrnul(slash + 1, '/') - path);
		AUTO_FREE char *name = name_at(slash);

		if (!matches(name, "?*.slice")) {
			place.foreign = !matches(name, "?*.@(service|scope|socket|mount|swap)");
			place.unit = place.foreign ? NULL : TAKE(name);
			place.unit_length = end;
			break;
		}
		SWAP(place.slice, name);
		place.slice_length = end;
	}
	return place;
}

void unit_place_done(struct unit_place *place)
{
	free(place->slice);
	free(place->unit);
}

bool unit_is_users(const struct unit_place *place)
{
	return place->unit && matches(place->unit, "@(session-*.scope|user@*.service)");
}

static int open_start(const struct mounts *host, const char *path, size_t length)
{
	AUTO_FREE char *start = xstrndup(path, length);

	return cgroup_open(host, start);
}

bool unit_is_delegated(const struct mounts *host, const char *path, const struct unit_place *place)
{
	AUTO_CLOSE int cgroup = place->unit ? open_start(host, path, place->unit_length) : -1;
	char mark;

	return cgroup >= 0 && fgetxattr(cgroup, "trusted.delegate", &mark, 1) == 1 && mark == '1';
}

const char *unit_limit_property(enum unit_limit limit)
{
	return limit_kinds[limit].property;
}

int unit_limits_tighten(int cgroup, void *context)
{
	uint64_t *limits = context;

	for (size_t i = 0, set; i < UNIT_LIMIT_COUNT; i++)
		if (cgroup_read_limit(cgroup, limit_kinds[i].file, MICROSECONDS, &set))
			limits[i] = MIN(limits[i], MAX(set, limit_kinds[i].least));
	return 0;
}

static int visit_below_slice(const struct mounts *host, const char *path, cgroup_visitor *visit,
			     void *context)
{
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(path);
	int result = 0;

	for (size_t end = place.slice_length; result == 0 && path[end] && path[end + 1];) {
		end = (size_t)(strchrnul(path + end + 1, '/') - path);
		AUTO_CLOSE int cgroup = open_start(host, path, end);
		result = cgroup < 0 ? cgroup : visit(cgroup, context);
	}
	return result;
}

void unit_limits_below_slice(const struct mounts *host, const char *path,
			     uint64_t ret[static UNIT_LIMIT_COUNT])
{
	for (size_t i = 0; i < UNIT_LIMIT_COUNT; i++)
		ret[i] = UNIT_NO_LIMIT;
	visit_below_slice(host, path, unit_limits_tighten, ret);
}

static int copy_hook(int from, int to, enum bpf_attach_type hook)
{
	uint32_t ids[PROGRAMS_PER_HOOK], count = COUNT_OF(ids);
	int result = bpf_prog_query(from, hook, 0, NULL, ids, &count);

	for (uint32_t i = 0; result == 0 && i < count; i++) {
		AUTO_CLOSE int program = bpf_prog_get_fd_by_id(ids[i]);

		result = program < 0 ? program
				     : bpf_prog_attach(program, to, hook, BPF_F_ALLOW_MULTI);
	}
	return result;
}

static int copy_filters(int cgroup, void *to)
{
	int result = 0;

	for (size_t i = 0; result == 0 && i < COUNT_OF(filter_hooks); i++)
		result = copy_hook(cgroup, *(const int *)to, filter_hooks[i]);
	return result;
}

int unit_filters_copy(const struct mounts *host, const char *path, int to)
{
	return visit_below_slice(host, path, copy_filters, &to);
}
