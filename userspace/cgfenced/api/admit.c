/*
 * Making a sandbox. The lists at the end give every step. After each wait they are taken from the
 * top again, so all checks hold in the one turn of the loop in which the kernel is changed.
 */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/pidfd.h>

#include "base/text.h"
#include "cgfenced/api/admission.h"
#include "cgfenced/api/handlers.h"
#include "cgfenced/core/health.h"
#include "cgfenced/core/quota.h"
#include "cgfenced/enforce/cgroup_limits.h"
#include "cgfenced/enforce/lifecycle.h"
#include "cgfenced/enforce/tables.h"
#include "cgfenced/enforce/update.h"
#include "cgfenced/gateway/gateways.h"
#include "cgfenced/systemd/scope.h"
#include "cgroup/cgroup.h"

#define DEFAULT_NAME_BYTES 24

static int find_parent(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	const struct connection *caller = admission->call->connection;
	size_t depth = 0, relatives = 0;

	if (admission->is_held)
		RETURN_ON_ERROR(sandbox_find(sandbox->daemon, caller->uid,
					     admission->call->request.target ?: "",
					     &sandbox->parent, error));
	sandbox->parent_handle = admission->is_held ? sandbox->parent->handle : caller->inside;
	const struct sandbox *parent = sandbox->parent =
		sandbox_by_handle(sandbox->daemon, sandbox->parent_handle);
	if (!parent)
		return sandbox->parent_handle
			       ? fail(error, -ENOENT, "the daemon has no record of this sandbox")
			       : 0;
	for (const struct sandbox *above = parent; above; above = above->parent)
		depth++;
	FOR_EACH_SANDBOX(other, sandbox->daemon)
		relatives += sandbox_holds(sandbox_outermost(parent), other->parent);
	if (depth > LIMIT_NESTING || relatives >= LIMIT_NESTED_SANDBOXES)
		return fail(error, -EDQUOT,
			    "a sandbox may hold %d others, %d deep. Run the command in this one",
			    LIMIT_NESTED_SANDBOXES, LIMIT_NESTING);
	if (parent->ending)
		return fail(error, -EBUSY, "this sandbox is being stopped");
	return admission->has_begun ? 0 : quota_spend_turn(sandbox->parent, error);
}

static int take_request(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	struct control_request *request = &admission->call->request;
	const struct sandbox *parent = sandbox->parent;

	if (admission->has_begun)
		return 0;
	sandbox->expires = deadline_after(request->seconds);
	if (parent && parent->expires != NEVER &&
	    parent->expires < (sandbox->expires ?: END_OF_TIME))
		sandbox->expires = parent->expires;
	sandbox->owner = sandbox->attached ? request->owner : admission->call->connection->uid;
	sandbox->owner = parent ? parent->owner : sandbox->owner;
	sandbox->user = user_join(sandbox->daemon,
				  parent ? parent->user->uid : quota_uid_of(sandbox->owner));
	sandbox->purpose = TAKE(request->purpose);
	sandbox->spec = TAKE(request->spec);
	SWAP(sandbox->command, request->command);
	json_auto_t *policy = TAKE(request->policy);
	if (!sandbox->user)
		return fail(error, -EDQUOT, "this machine has its limit of users with sandboxes");
	return stored_policy_new(policy, &sandbox->rules.policy, error)
		       ?: stored_ceilings_new(NULL, NULL, &sandbox->rules.ceilings, error);
}

static int check_room_and_mode(struct admission *admission, struct error *error)
{
	return quota_check(admission->sandbox, error)
		       ?: sandbox_check_mode(admission->sandbox, error);
}

/* systemd makes the scope while the table is compiled. */
static int begin(struct admission *admission, UNUSED struct error *error)
{
	const struct sandbox *sandbox = admission->sandbox;

	if (!admission->has_begun && !sandbox->attached && !sandbox->parent)
		admission->scope = scope_begin(sandbox, admission->process);
	admission->has_begun = true;
	return 0;
}

static int await_scope(struct admission *admission, struct error *error)
{
	return scope_outcome(admission->scope, error);
}

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '-' || byte == '_' || byte == '.';
}

static bool is_taken(const struct sandbox *sandbox)
{
	FOR_EACH_SANDBOX(other, sandbox->daemon)
		if (other->owner == sandbox->owner && !other->how_ended &&
		    text_equal(other->name, sandbox->name))
			return true;
	return false;
}

/* After the workspace, with a part of the id so that its events stand apart from other runs'. */
static void make_up_name(struct sandbox *sandbox)
{
	char stem[DEFAULT_NAME_BYTES + 1];
	size_t length = 0;

	for (const char *next = strrchr(policy_of(sandbox)->workspace, '/') + 1;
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

static int take_name(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;

	sandbox->name = TAKE(admission->call->request.name);
	if (!sandbox->name)
		make_up_name(sandbox);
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

static int check_enforcement(struct admission *admission, struct error *error)
{
	return prove_enforcement(admission->call->daemon, error);
}

/* A slot whose record was lost has a table but no sandbox; what it confines stays confined. */
static int take_slot(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	struct kernel *kernel = &sandbox->daemon->kernel;
	uint32_t slot = 0;

	while (slot < LIMIT_SANDBOXES &&
	       (sandbox->daemon->sandboxes[slot] || kernel_has_table(kernel, slot)))
		slot++;
	if (slot == LIMIT_SANDBOXES)
		return fail(error, -EDQUOT, "this machine has its limit of %d sandboxes. End some",
			    LIMIT_SANDBOXES);
	time_format(NULL, sandbox->started);
	sandbox->handle = kernel_new_handle(kernel, slot);
	counters_of(sandbox)->parent = sandbox->parent_handle;
	kernel_join_accounts(kernel, sandbox->handle, sandbox_outermost(sandbox)->handle,
			     sandbox->user->index);
	return 0;
}

static int apply_limits(struct admission *admission, struct error *error)
{
	return cgroup_limits_apply(admission->sandbox, error);
}

static int confine(struct admission *admission, struct error *error)
{
	struct sandbox *sandbox = admission->sandbox;
	const int pidfd = admission->call->connection->received_fd;

	RETURN_ON_ERROR(sandbox_confine(sandbox, error));
	RETURN_ON_ERROR(sandbox_watch(sandbox, sandbox->attached ? -1 : pidfd, error));
	if (admission->is_held)
		pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
	return 0;
}

static int announce(struct admission *admission, UNUSED struct error *error)
{
	static const char *const not_in_event[] = { "name", "id", "started", "processes",
						    "denials" };
	struct call *call = admission->call;
	struct sandbox *sandbox = TAKE(admission->sandbox);
	json_t *event = sandbox_event(sandbox, "start", NULL), *facts = sandbox_describe(sandbox);

	call->daemon->sandboxes[SLOT_OF(sandbox->handle)] = sandbox;
	updates_watch_deadlines(sandbox);
	sandbox_tell_parent(sandbox);
	gateway_announce(sandbox);
	daemon_wake(call->daemon);

	json_object_update(event, facts);
	for (size_t i = 0; i < COUNT_OF(not_in_event); i++)
		json_object_del(event, not_in_event[i]);
	event_say(event, "Sandbox %s started under policy %s in %s.", sandbox->name,
		  policy_of(sandbox)->name, policy_of(sandbox)->workspace);
	table_add_rules(event, sandbox, &admission->compiled);
	sandbox_publish(sandbox, event);

	if (!sandbox->attached)
		call->reply_fd = openat(sandbox->cgroup, "cgroup.kill", O_WRONLY | O_CLOEXEC);
	return json_object_update_new(call->reply, json_pack("{so sI ss*}", "sandbox", facts, "seq",
							     call->daemon->log.seq, "authority",
							     admission->certificate));
}

static admission_step *const start_steps[] = {
	check_child,         /* it is the caller's own, and can gain no privilege */
	find_parent,         /* the kernel says which sandbox the caller is in */
	take_request,        /* the owner comes from the socket or the parent */
	check_room_and_mode, /* before any work is spent on it */
	learn_views,         /* its mounts, if they are not the host's */
	begin,               /* what had to be done only once is done */
	resolve_ceilings,    /* waits */
	compile_table,       /* waits */
	make_authority,      /* waits */
	await_scope,         /* waits; nothing below does */
	take_name,           /* unique for its owner */
	check_enforcement,   /* by a real denial */
	check_no_way_out,    /* it holds nothing by which to leave */
	take_slot,           /* from here on a failure is undone */
	choose_cgroup,       /* the child is still where the caller is */
	install_rules,       /* record, table, listeners */
	move_child,          /* into a new cgroup */
	apply_limits,        /* memory, pids, CPU */
	confine,             /* the hooks now hold it */
	announce,            /* to the daemon, the gateway, the log and the caller */
	NULL,
};

static admission_step *const attach_steps[] = {
	check_attachable,    /* no sandbox is in it, nor the daemon */
	find_parent,         /* a container has one, which the caller owns */
	take_request,        /* otherwise root names the owner */
	check_room_and_mode, /* as above, from here on */
	learn_views,
	begin,
	resolve_ceilings,
	compile_table,
	make_authority,
	take_name,
	check_enforcement,
	check_no_way_out,
	take_slot,
	apply_limits,
	install_rules,
	confine,
	announce,
	NULL,
};

static int admit(struct call *call, admission_step *const *step, bool attached)
{
	if (!call->admission) {
		call->admission = xcalloc(1, sizeof(*call->admission));
		*call->admission = (struct admission){ call, sandbox_new(call->daemon),
						       .process = -1, .parent_cgroup = -1 };
		call->admission->sandbox->attached = attached;
	}
	int result = call->result;
	for (; result == 0 && *step; step++)
		result = (*step)(call->admission, &call->error);
	if (result < 0 && call->admission->sandbox && call->admission->sandbox->handle)
		sandbox_dismantle(call->admission->sandbox, NULL);
	return result;
}

int handle_start(struct call *call)
{
	return admit(call, start_steps, false);
}

int handle_attach(struct call *call)
{
	return admit(call, attach_steps, true);
}

void admission_free(struct admission *admission)
{
	if (!admission)
		return;
	scope_abandon(admission->scope, &admission->call->connection->quota->connections);
	if (admission->is_held && admission->sandbox)
		cgroup_kill(admission->sandbox->cgroup);
	sandbox_free(&admission->sandbox);
	job_result_done(&admission->compiled);
	close_fd(&admission->process);
	close_fd(&admission->parent_cgroup);
	free(admission->certificate);
	free(admission);
}
