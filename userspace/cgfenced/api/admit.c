/* The record is written first, so that whatever a crash leaves half made, the next daemon finds. */
#include "cgfenced/api/admit.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cgfenced/core/process.h"
#include "cgfenced/core/records.h"
#include "cgfenced/core/user_quota.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/fleet/ceilings.h"
#include "cgfenced/net/names.h"
#include "cgfenced/systemd/scope.h"
#include "cgroup/cgroup.h"

#define DEFAULT_NAME_BYTES 24

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '-' || byte == '_' || byte == '.';
}

static bool is_taken(const struct sandbox *sandbox)
{
	FOR_EACH_SANDBOX(other, sandbox->daemon)
		if (other->owner == sandbox->owner && text_equal(other->name, sandbox->name))
			return true;
	return false;
}

/* After the workspace, with a part of the id so that its events are not mixed with earlier runs'.
 */
static void make_up_name(struct sandbox *sandbox)
{
	char stem[DEFAULT_NAME_BYTES + 1];
	size_t length = 0;

	for (const char *next = strrchr(sandbox->policy.workspace, '/') + 1;
	     *next && length < DEFAULT_NAME_BYTES; next++)
		if (length ? is_name_byte(*next) : isalnum((unsigned char)*next))
			stem[length++] = *next;
	stem[length] = '\0';
	for (int digits = 4; !sandbox->name || (is_taken(sandbox) && digits < SANDBOX_ID_DIGITS);
	     digits++) {
		free(sandbox->name);
		sandbox->name =
			xasprintf("%s-%.*s", length ? stem : "sandbox", digits, sandbox->id);
	}
}

static int check_name(const struct sandbox *sandbox, struct error *error)
{
	bool valid = isalnum((unsigned char)sandbox->name[0]);

	for (const char *next = sandbox->name; *next; next++)
		valid &= is_name_byte(*next);
	if (!valid)
		return fail(error, -EINVAL,
			    "\"%s\" cannot name a sandbox. Start with a letter or digit, and use "
			    "only those, - _ and .",
			    sandbox->name);
	if (is_taken(sandbox))
		return fail(error, -EEXIST,
			    "a sandbox named \"%s\" is running already. Choose another name, or "
			    "stop it",
			    sandbox->name);
	return 0;
}

/* A slot can have a table but no sandbox if its record was lost; what it confines stays confined.
 */
static int take_slot(struct sandbox *sandbox, struct error *error)
{
	struct daemon *daemon = sandbox->daemon;

	for (uint32_t slot = 0; slot < LIMIT_SANDBOXES; slot++) {
		if (!daemon->sandboxes[slot] && !kernel_has_table(&daemon->kernel, slot)) {
			sandbox->handle = kernel_new_handle(&daemon->kernel, slot);
			kernel_counters(&daemon->kernel, sandbox->handle)->parent =
				sandbox->parent_handle;
			return 0;
		}
	}
	return fail(error, -EDQUOT, "this machine has its limit of %d sandboxes. End some",
		    LIMIT_SANDBOXES);
}

static int nest(struct sandbox *sandbox, struct sandbox *parent, struct error *error)
{
	size_t depth = 0, relatives = 0;

	if (!parent)
		return 0;
	for (const struct sandbox *above = parent; above; above = above->parent)
		depth++;
	FOR_EACH_SANDBOX(other, sandbox->daemon)
		relatives += other->parent && sandbox_top(other) == sandbox_top(parent);
	if (depth > LIMIT_NESTING || relatives >= LIMIT_NESTED_SANDBOXES)
		return fail(error, -EDQUOT,
			    "a sandbox may hold %d others, %d deep. Run the command in this one",
			    LIMIT_NESTED_SANDBOXES, LIMIT_NESTING);
	if (parent->ending)
		return fail(error, -EBUSY, "this sandbox is being stopped");
	sandbox->parent = parent;
	sandbox->parent_handle = parent->handle;
	sandbox->expires = parent->expires;
	return sandbox_spend_turn(parent, error);
}

static int prepare(struct sandbox *sandbox, struct control_request *request, uid_t owner,
		   struct error *error)
{
	time_format(NULL, sandbox->started);
	const uint64_t expires = deadline_after(request->seconds);
	if (expires != NEVER && (sandbox->expires == NEVER || expires < sandbox->expires))
		sandbox->expires = expires;
	sandbox->owner = owner;
	sandbox->quota_uid = quota_uid_of(owner);
	sandbox->name = TAKE(request->name);
	sandbox->purpose = TAKE(request->purpose);
	SWAP(sandbox->command, request->command);
	SWAP(sandbox->policy, request->policy);
	SWAP(sandbox->source, request->source);
	if (!sandbox->name)
		make_up_name(sandbox);
	return check_name(sandbox, error) ?: sandbox_check_mode(sandbox, error) ?: sandbox_take_ceilings(sandbox, request->ceilings, error) ?: sandbox_check_quota(sandbox, error) ?:
	       prove_enforcement(sandbox->daemon, error) ?: take_slot(sandbox, error);
}

/* No hook sees a write to a file that is open already. */
static int check_no_way_out(const struct u32_array *processes, struct error *error)
{
	FOR_EACH(pid, processes) {
		AUTO_CLOSE int process = process_open((pid_t)*pid);

		if (process_can_migrate(process))
			return fail(error, -EBUSY,
				    "process %u has a cgroup.procs open for writing, by which it "
				    "could leave the sandbox. Close that first",
				    *pid);
	}
	return 0;
}

static int load_policy(struct sandbox *sandbox, const struct u32_array *processes,
		       struct error *error)
{
	AUTO_U32_ARRAY struct u32_array table = { 0 };

	return check_no_way_out(processes, error) ?: tables_learn_views(sandbox, processes, error) ?: tables_compile(sandbox, &table, error) ?:
	       record_save(sandbox, error) ?: tables_install(sandbox, &table, error);
}

static int conclude(struct sandbox **pointer, int result, struct sandbox **ret)
{
	struct sandbox *sandbox = *pointer;

	if (result < 0) {
		if (sandbox->handle)
			sandbox_dismantle(sandbox);
		return result;
	}
	json_t *event = sandbox_event(sandbox, "start", NULL);
	json_auto_t *rules = json_object();
	sandbox_add_rules(sandbox, rules);
	json_auto_t *facts = sandbox_describe(sandbox);
	json_object_del(facts, "name");
	json_object_del(facts, "id");
	json_object_del(facts, "started");
	json_object_del(facts, "processes");
	json_object_del(facts, "denials");
	json_object_update(event, facts);
	event_say(event, "Sandbox %s started under policy %s in %s.", sandbox->name,
		  sandbox->policy.name, sandbox->policy.workspace);
	json_object_update(event, rules);
	sandbox->daemon->sandboxes[SLOT_OF(sandbox->handle)] = sandbox;
	deadlines_watch(sandbox);
	sandbox_tell_parent(sandbox);
	sandbox_publish(sandbox, event);
	*ret = TAKE(*pointer);
	return 0;
}

/* With no_new_privs it cannot turn into a setuid program, which a sandbox could then trip up. */
static int check_child(int process, struct caller caller, struct error *error)
{
	struct process_status status;

	if (process_read_status(process, &status) < 0 || status.parent != caller.pid ||
	    !status.no_new_privs || !status.has_one_uid || status.uid != caller.uid)
		return fail(error, -EACCES,
			    "only the caller's own child, with no_new_privs set, can be put in a "
			    "sandbox");
	return 0;
}

/* In its scope, or else beneath the caller's own cgroup, whose limits it then keeps. */
static int choose_cgroup(struct sandbox *sandbox, const struct scope *scope, int process,
			 int *ret_parent, struct error *error)
{
	AUTO_FREE char *parent = cgroup_of_process(process);
	AUTO_CLOSE int present = parent ? cgroup_open(&sandbox->daemon->host, parent) : -ENOENT;

	if (present < 0)
		return fail(error, -EIO,
			    "cannot find the caller's cgroup: %s. Is cgroup v2 mounted?",
			    strerror(-present));
	if (kernel_member(&sandbox->daemon->kernel, cgroup_id(present)) != sandbox->parent_handle)
		return fail(error, -EBUSY, "that process is in another sandbox than the caller");
	const int result = scope_choose_parent(scope, sandbox, &parent, error);
	if (result < 0)
		return result;
	*ret_parent = cgroup_open(&sandbox->daemon->host, parent);
	sandbox->cgroup_path = xasprintf("%s/" SANDBOX_CGROUP_PREFIX "%s",
					 text_equal(parent, "/") ? "" : parent, sandbox->id);
	return 0;
}

static int move_child(struct sandbox *sandbox, const struct scope *scope, int parent, int pidfd,
		      struct error *error)
{
	const char *name = strrchr(sandbox->cgroup_path, '/') + 1;

	if (mkdirat(parent, name, 0755) < 0)
		return fail(error, -EIO, "cannot make the cgroup %s: %s", sandbox->cgroup_path,
			    strerror(errno));
	int result = sandbox_open_cgroup(sandbox) ?: scope_pass_filters(scope, sandbox);
	if (result == 0)
		result = pid_of_pidfd(pidfd) == sandbox->leader
				 ? cgroup_enter(sandbox->cgroup, sandbox->leader)
				 : -ESRCH;
	if (result < 0)
		return fail(error, -EIO, "cannot move the command into %s: %s",
			    sandbox->cgroup_path, strerror(-result));
	if (pid_of_pidfd(pidfd) == sandbox->leader)
		return 0;
	/*
	 * cgroups go by pid, and this one may just have passed to a stranger, who should come to no
	 * harm. From within a sandbox it may as well be a confined one, who must not be let out.
	 */
	AUTO_U32_ARRAY struct u32_array strangers = { 0 };
	AUTO_CLOSE int top = sandbox->parent ? -1 : cgroup_open(&sandbox->daemon->host, "/");
	cgroup_processes(sandbox->cgroup, &strangers);
	FOR_EACH(pid, &strangers)
		cgroup_enter(top, (pid_t)*pid);
	return fail(error, -ESRCH, "the command ended before it was confined");
}

int admit_child(struct daemon *daemon, struct control_request *request, struct caller caller,
		int pidfd, struct sandbox **ret, struct error *error)
{
	AUTO_SANDBOX struct sandbox *sandbox = sandbox_new(daemon);
	AUTO_CLOSE int parent = -1;

	sandbox->leader = pid_of_pidfd(pidfd);
	if (sandbox->leader <= 0)
		return fail(error, -EINVAL, "the request came without a pidfd of a living process");
	AUTO_CLOSE int process = process_open(sandbox->leader);
	const struct u32_array processes = { &(uint32_t){ (uint32_t)sandbox->leader }, 1, 1 };
	int result = check_child(process, caller, error)
			     ?: scope_obtain(caller.connection, process, sandbox, error);
	struct scope *scope = caller.connection->scope;

	result = result ?: nest(sandbox, caller.inside, error) ?: prepare(sandbox, request, caller.inside ? caller.inside->owner : caller.uid, error) ?:
			   choose_cgroup(sandbox, scope, process, &parent, error) ?: load_policy(sandbox, &processes, error) ?:
 names_admit(sandbox, request->secrets, error) ?:
			   move_child(sandbox, scope, parent, pidfd, error) ?: scope_vacate(scope) ?: cgroup_limits_apply(sandbox, error) ?: sandbox_confine(sandbox, error) ?:
			   sandbox_watch(sandbox, pidfd, error);
	return conclude(&sandbox, result, ret);
}

static int find_member(int cgroup, void *kernel)
{
	return kernel_member(kernel, cgroup_id(cgroup)) ? -EBUSY : 0;
}

static int check_attachable(struct sandbox *sandbox, int cgroup, struct error *error)
{
	struct daemon *daemon = sandbox->daemon;
	AUTO_CLOSE int self = process_open(getpid());
	AUTO_FREE char *own = cgroup_of_process(self);

	sandbox->cgroup_id = cgroup_id(cgroup);
	sandbox->cgroup_path = sandbox->cgroup_id ? cgroup_path(&daemon->host, cgroup) : NULL;
	if (!sandbox->cgroup_path || sandbox_open_cgroup(sandbox) < 0)
		return fail(error, -EINVAL,
			    "that is not a cgroup v2 folder. Name one beneath /sys/fs/cgroup");
	if (!own || path_beneath(own, sandbox->cgroup_path))
		return fail(error, -EINVAL,
			    "that cgroup holds cgfenced itself. Name one further down");
	if (cgroup_walk(sandbox->cgroup, find_member, &daemon->kernel) != 0)
		return fail(error, -EBUSY,
			    "that cgroup is in a sandbox, or holds one. `cgfence ps` lists them");
	return 0;
}

int admit_cgroup(struct daemon *daemon, struct control_request *request, int cgroup,
		 struct sandbox **ret, struct error *error)
{
	AUTO_SANDBOX struct sandbox *sandbox = sandbox_new(daemon);
	AUTO_U32_ARRAY struct u32_array processes = { 0 };

	/* A unit that restarts wants its name back at once. */
	FOR_EACH_SANDBOX(earlier, daemon)
		sandbox_end_if_gone(earlier);
	sandbox->attached = true;
	int result = check_attachable(sandbox, cgroup, error)
			     ?: prepare(sandbox, request, request->owner, error);
	if (result == 0) {
		cgroup_processes(sandbox->cgroup, &processes);
		result = cgroup_limits_apply(sandbox, error) ?: load_policy(sandbox, &processes, error) ?: names_admit(sandbox, NULL, error) ?: sandbox_confine(sandbox, error) ?: sandbox_watch(sandbox, -1, error);
	}
	return conclude(&sandbox, result, ret);
}
