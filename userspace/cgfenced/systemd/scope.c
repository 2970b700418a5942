/*
 * systemd wants a pid to start a scope with. The command's could pass to a stranger while the call
 * is under way, so it is given that of a child of the daemon's, which only holds the place.
 */
#include "cgfenced/systemd/scope.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfenced/core/process.h"
#include "cgfenced/systemd/bus.h"
#include "cgroup/cgroup.h"

#define PATIENCE_US (60 * 1000000ULL)

struct scope {
	struct daemon *daemon;
	size_t *abandoned; /* counts it, once nobody waits for it */
	char *name;
	char *origin; /* the caller's cgroup */
	char *path;
	pid_t holder;
	sd_bus *bus; /* until systemd has answered */
	sd_event_source *timeout;
	int result;
	struct error error;
};

static char *name_for(const char *id)
{
	return xasprintf(SANDBOX_CGROUP_PREFIX "%s.scope", id);
}

/* It shares the descriptor table, so that it keeps nothing open that the daemon closes. */
static pid_t start_holder(void)
{
	const pid_t daemon = getpid();
	const pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (pid != 0)
		return pid < 0 ? -errno : pid;
	prctl(PR_SET_NAME, "cgfence-holder");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == daemon)
		pause();
	_exit(EXIT_SUCCESS);
}

void scope_vacate(struct scope *scope)
{
	if (!scope || scope->holder <= 0)
		return;
	AUTO_FREE char *own = cgroup_of_pid(getpid());
	AUTO_CLOSE int home = own ? cgroup_open(&scope->daemon->host, own) : -1;

	/* Under the caller's CPU limit it could take any time to exit. */
	cgroup_enter(home, scope->holder);
	kill(scope->holder, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(scope->holder, NULL, 0));
	scope->holder = 0;
}

static void scope_free(struct scope *scope)
{
	scope_vacate(scope);
	if (scope->abandoned)
		--*scope->abandoned;
	sd_event_source_disable_unref(scope->timeout);
	free(scope->name);
	free(scope->origin);
	free(scope->path);
	free(scope);
}

/* While systemd may yet use the holder's pid, the holder has to stay. */
void scope_abandon(struct scope *scope, size_t *count)
{
	if (!scope)
		return;
	if (!scope->bus) {
		scope_free(scope);
		return;
	}
	scope->abandoned = count;
	++*count;
}

/* `refusal` is NULL if the scope is there. */
static void note_outcome(struct scope *scope, const char *refusal)
{
	scope->result = refusal ? fail(&scope->error, -EIO,
				       "systemd did not make a scope for the sandbox: %s. Try "
				       "again; `journalctl -u %s` may say more",
				       refusal, scope->name)
				: 0;
}

static void resume_request(struct scope *scope, const char *refusal)
{
	if (scope->result != -EINPROGRESS)
		return;
	note_outcome(scope, refusal);
	daemon_wake(scope->daemon);
}

static int settle(struct scope *scope, const char *refusal)
{
	scope->bus = sd_bus_close_unref(scope->bus);
	if (!scope->abandoned)
		resume_request(scope, refusal);
	else
		scope_free(scope);
	return 1;
}

static int on_timeout(UNUSED sd_event_source *source, UNUSED uint64_t now, void *scope)
{
	resume_request(scope, "it does not answer");
	return 0;
}

/* A direct connection gets every signal of the manager's without asking. */
static int on_message(sd_bus_message *message, void *context, UNUSED sd_bus_error *unused)
{
	const sd_bus_error *refusal = sd_bus_message_get_error(message);
	struct scope *scope = context;
	const char *unit, *outcome;

	if (refusal)
		return settle(scope, refusal->message ?: refusal->name);
	if (sd_bus_message_is_signal(message, "org.freedesktop.DBus.Local", "Disconnected") > 0)
		return settle(scope, "it hung up");
	if (sd_bus_message_is_signal(message, SYSTEMD_BUS_INTERFACE, "JobRemoved") <= 0 ||
	    sd_bus_message_read(message, "uoss", NULL, NULL, &unit, &outcome) < 0 ||
	    !text_equal(unit, scope->name))
		return 0;
	scope->path = cgroup_of_pid(scope->holder);
	const bool made = text_equal(outcome, "done") && scope->path &&
			  text_equal(strrchr(scope->path, '/') + 1, scope->name);
	return settle(scope, made ? NULL : "its job failed");
}

static int add_properties(sd_bus_message *call, const struct scope *scope,
			  const struct unit_place *place)
{
	uint64_t limits[UNIT_LIMIT_COUNT];

	RETURN_ON_ERROR(sd_bus_message_open_container(call, 'a', "(sv)"));
	RETURN_ON_ERROR(sd_bus_message_append(
		call, "(sv)(sv)(sv)(sv)(sv)", "Description", "s", "cgfence sandbox", "Slice", "s",
		place->slice, "PIDs", "au", 1, (uint32_t)scope->holder, "DelegateControllers", "as",
		3, "cpu", "memory", "pids", "CollectMode", "s", "inactive-or-failed"));
	/* Ending a session ends its sandboxes. A service may be meant to leave its children be. */
	if (unit_is_users(place))
		RETURN_ON_ERROR(
			sd_bus_message_append(call, "(sv)", "BindsTo", "as", 1, place->unit));
	unit_limits_below_slice(&scope->daemon->host, scope->origin, limits);
	for (enum unit_limit limit = 0; limit < UNIT_LIMIT_COUNT; limit++)
		RETURN_ON_ERROR(systemd_bus_add_limit(call, limit, limits[limit]));
	return sd_bus_message_close_container(call);
}

static int ask_for_scope(struct scope *scope, const struct unit_place *place)
{
	AUTO(sd_bus_close_unrefp) sd_bus *bus = NULL;
	AUTO_BUS_MESSAGE sd_bus_message *call = NULL;

	RETURN_ON_ERROR(scope->holder = start_holder());
	RETURN_ON_ERROR(systemd_bus_begin_call("StartTransientUnit", &bus, &call));
	RETURN_ON_ERROR(sd_bus_message_append(call, "ss", scope->name, "fail"));
	RETURN_ON_ERROR(add_properties(call, scope, place));
	RETURN_ON_ERROR(sd_bus_message_append(call, "a(sa(sv))", 0));
	RETURN_ON_ERROR(sd_bus_add_filter(bus, NULL, on_message, scope));
	timer_set(&scope->timeout, PATIENCE_US, on_timeout, scope);
	/* Asking for the cookie is what makes it a call that gets a reply. */
	RETURN_ON_ERROR(sd_bus_send(bus, call, &(uint64_t){ 0 }));
	scope->bus = TAKE(bus);
	return 0;
}

/* What a user's manager was delegated, it does not hand on. */
static bool has_own_subtree(const struct daemon *daemon, const char *path,
			    const struct unit_place *place)
{
	return !unit_is_users(place) && unit_is_delegated(&daemon->host, path, place);
}

struct scope *scope_begin(const struct sandbox *sandbox, int process)
{
	AUTO_FREE char *origin = sd_booted() > 0 ? cgroup_of_process(process) : NULL;
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(origin ?: "/");

	if (!origin || place.foreign || has_own_subtree(sandbox->daemon, origin, &place))
		return NULL;
	struct scope *scope = xcalloc(1, sizeof(*scope));
	*scope = (struct scope){ sandbox->daemon, .name = name_for(sandbox->id),
				 .origin = TAKE(origin), .result = -EINPROGRESS };
	const int result = ask_for_scope(scope, &place);
	if (result < 0)
		note_outcome(scope, strerror(-result));
	return scope;
}

int scope_outcome(const struct scope *scope, struct error *error)
{
	return scope && scope->result ? fail(error, scope->result, "%s", scope->error.text) : 0;
}

int scope_take_place(const struct scope *scope, char **path, struct error *error)
{
	if (!text_equal(*path, scope->origin))
		return fail(error, -EBUSY, "the command was moved to another cgroup. Try again");
	free(*path);
	*path = xstrdup(scope->path);
	return 0;
}

int scope_pass_filters(const struct scope *scope, const struct sandbox *sandbox)
{
	return scope ? unit_filters_copy(&scope->daemon->host, scope->origin, sandbox->cgroup) : 0;
}

void scope_make_room(const struct sandbox *sandbox)
{
	AUTO_UNIT_PLACE struct unit_place place = unit_place_of(sandbox->cgroup_path);
	AUTO_FREE char *name = name_for(sandbox->id);

	if (text_equal(place.unit, name))
		file_write(sandbox->cgroup, "../cgroup.subtree_control", "-cpu -memory -pids");
}
