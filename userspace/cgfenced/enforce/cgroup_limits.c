#include "cgfenced/enforce/cgroup_limits.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfenced/systemd/bus.h"
#include "cgroup/cgroup.h"

#define CPU_PERIOD_US 100000ULL

struct controller {
	const char *name, *key, *file;
	size_t offset; /* in struct limits */
};

static const struct controller controllers[] = {
	{ "memory", "memory", "memory.max", offsetof(struct limits, memory) },
	{ "pids", "pids", "pids.max", offsetof(struct limits, pids) },
	{ "cpu", "cpus", "cpu.max", offsetof(struct limits, cpu_percent) },
};

#define FOR_EACH_CONTROLLER(each)                                                                  \
	for (const struct controller *each = controllers;                                          \
	     each < controllers + COUNT_OF(controllers); each++)

#define VALUE_IN(limits, controller) (*(uint64_t *)((char *)(limits) + (controller)->offset))

/* 0 is no limit. */
static uint64_t tighter(uint64_t a, uint64_t b)
{
	return !a || (b && b < a) ? b : a;
}

static bool holds_processes(int cgroup)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return file_read(cgroup, "cgroup.procs", 0, &text) != 0;
}

static uint64_t limit_of(const struct sandbox *sandbox, const struct controller *controller)
{
	uint64_t value = VALUE_IN(&policy_of(sandbox)->limits, controller);

	FOR_EACH(ceiling, &sandbox->rules.ceilings->summaries)
		value = tighter(value, VALUE_IN(&ceiling->limits, controller));
	return value;
}

bool sandbox_has_limits(const struct sandbox *sandbox)
{
	FOR_EACH_CONTROLLER(controller)
		if (limit_of(sandbox, controller))
			return true;
	return false;
}

void cgroup_limits_choose_parent(struct sandbox *sandbox, char *parent)
{
	while (sandbox_has_limits(sandbox) && !sandbox->parent && parent[1]) {
		AUTO_CLOSE int cgroup = cgroup_open(&sandbox->daemon->host, parent);
		char *slash = strrchr(parent, '/');

		if (!holds_processes(cgroup))
			return;
		/* Leaving a cgroup must not shake off the limits that it had. */
		FOR_EACH_CONTROLLER(controller) {
			uint64_t *kept = &VALUE_IN(&sandbox->inherited_limits, controller), set = 0;

			cgroup_read_limit(cgroup, controller->file, 100, &set);
			*kept = tighter(*kept, set);
		}
		slash[slash == parent] = '\0';
	}
}

/* From the root down to the sandbox's parent. A refusal shows when the limit is written. */
static void enable(const struct sandbox *sandbox, const struct controller *controller)
{
	AUTO_FREE char *change = xasprintf("+%s", controller->name);

	for (const char *slash = sandbox->cgroup_path; slash; slash = strchr(slash + 1, '/')) {
		AUTO_FREE char *path =
			xstrndup(sandbox->cgroup_path, (size_t)(slash - sandbox->cgroup_path) ?: 1);
		AUTO_CLOSE int cgroup = cgroup_open(&sandbox->daemon->host, path);

		/* Where there are processes, pids and cpu would turn all beneath into threads. */
		if (path[1] && holds_processes(cgroup))
			return;
		file_write(cgroup, "cgroup.subtree_control", change);
	}
}

static int write_limit(const struct sandbox *sandbox, const struct controller *controller,
		       uint64_t value)
{
	const bool is_cpu = text_equal(controller->name, "cpu");
	AUTO_FREE char *text =
		is_cpu ? xasprintf("%llu %llu", value * CPU_PERIOD_US / 100, CPU_PERIOD_US)
		       : xasprintf("%llu", (unsigned long long)value);

	if (value)
		enable(sandbox, controller);
	/* Otherwise it would only be pushed into swap. */
	if (text_equal(controller->name, "memory"))
		file_write(sandbox->cgroup, "memory.swap.max", value ? "0" : "max");
	return file_write(sandbox->cgroup, controller->file, value ? text : "max");
}

static bool is_kept_by_ancestor(const struct sandbox *sandbox, const struct controller *controller,
				uint64_t value)
{
	for (const struct sandbox *above = sandbox->parent; above; above = above->parent)
		if (tighter(limit_of(above, controller), value + 1) <= value)
			return true;
	return false;
}

int cgroup_limits_apply(struct sandbox *sandbox, struct error *error)
{
	struct limits applied = { 0 };

	FOR_EACH_CONTROLLER(controller) {
		const uint64_t value = tighter(limit_of(sandbox, controller),
					       VALUE_IN(&sandbox->inherited_limits, controller));

		VALUE_IN(&applied, controller) = value;
		if (sandbox->parent && value && !is_kept_by_ancestor(sandbox, controller, value))
			return fail(error, -EOPNOTSUPP,
				    "a nested sandbox shares its parent's limits, and cannot have "
				    "a tighter limits.%s. Set it in the parent",
				    controller->key);
		/* What its manager set on an attached cgroup is left alone. */
		if (sandbox->parent || (!value && (sandbox->attached || !sandbox->has_had_limits)))
			continue;
		sandbox->has_had_limits = true;
		const int result = write_limit(sandbox, controller, value);
		if (result < 0 && value)
			return fail(error, -EOPNOTSUPP,
				    "limits.%s cannot be applied to the cgroup %s: %s. The `%s` "
				    "controller must be on cgroup v2, and a "
				    "sandbox that started without limits must be started again",
				    controller->key, sandbox->cgroup_path, strerror(-result),
				    controller->name);
	}
	if (sandbox->attached && !sandbox->parent)
		systemd_bus_keep_limits(sandbox, &applied);
	return 0;
}
