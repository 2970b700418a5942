#include "cgfenced/report/explainer.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mounts_json.h"
#include "base/text.h"
#include "cgfenced/core/health.h"
#include "cgfenced/core/process.h"
#include "cgfenced/core/quota.h"
#include "cgfenced/dns/dns.h"
#include "cgroup/cgroup.h"
#include "eventlog/denial_record.h"

#define MOST_PENDING 4096
#define MOST_IDLE_TICKS (60 / HELPER_TICK_SECONDS)

struct pending_denial {
	STAILQ_ENTRY(pending_denial) link;
	struct sandbox *sandbox;
	uint64_t number;
	json_t *event; /* all that root vouches for */
	struct message question;
	size_t queued_bytes;
	bool was_fatal; /* an explainer has ended while this was first */
};

void count_lost(struct sandbox *sandbox, uint64_t count)
{
	__atomic_add_fetch(&counters_of(sandbox)->lost, count, __ATOMIC_SEQ_CST);
	flush_soon(sandbox->daemon);
}

void count_unlogged(const struct sandbox *sandbox, int64_t change)
{
	kernel_account(&sandbox->daemon->kernel, sandbox->handle)->unlogged += (uint64_t)change;
}

/* The helper gives the words, but never who did it, when, how often or with what verdict. */
static void add_wording(json_t *event, const json_t *members)
{
	static const char *const keys[] = { "op",         "target", "from", "to",      "address",
					    "started_as", "rule",   "exe",  "message", "hint",
					    "access",     "scope",  "risk", "terminal" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (json_get_text(members, keys[i]) && !json_object_get(event, keys[i]))
			json_object_set(event, keys[i], json_object_get(members, keys[i]));
	if (json_is_true(json_object_get(members, "quiet")))
		json_object_set_new(event, "quiet", json_true());
}

/* `members` is NULL if it could not be worded. */
static void conclude(struct pending_denial *pending, const json_t *members)
{
	struct sandbox *sandbox = pending->sandbox;
	struct daemon *daemon = sandbox->daemon;
	const json_int_t count = json_get_integer(pending->event, "count");

	add_wording(pending->event, members);
	/* A program that `require` refuses cannot say why. */
	if (sandbox == daemon->outside && pending->queued_bytes &&
	    quota_spend_turn(sandbox, &(struct error){ 0 }) == 0)
		job_start(&(struct job_options){ HELPER_NOTICE,
						 (uid_t)json_get_integer(pending->event, "uid"),
						 true, .input = json_copy(pending->event) });
	if (!json_get_text(members, "message") || event_log_is_backed_up(&daemon->log) ||
	    !sandbox_publish(sandbox, TAKE(pending->event)))
		count_lost(sandbox, (uint64_t)count);
	count_unlogged(sandbox, -count);
	kernel_take_off_queue(&daemon->kernel, sandbox->handle, pending->queued_bytes, false);
	sandbox->user->pending_count--;
	sandbox->reports.pending--;
	json_decref(pending->event);
	message_done(&pending->question);
	free(pending);
	daemon_wake(daemon);
}

static void conclude_first(struct user *user, const json_t *members)
{
	struct pending_denial *first = STAILQ_FIRST(&user->pending);

	STAILQ_REMOVE_HEAD(&user->pending, link);
	conclude(first, members);
}

/* Takes both over. False if no descriptor is left for the text. */
static bool send_text(struct user *user, json_t *json, struct buffer text)
{
	const int fd = memory_file(text.data);

	buffer_done(&text);
	helper_send(&user->explainer,
		    (struct message){ .json = json, .fds = { fd }, .fd_count = fd >= 0 });
	return fd >= 0;
}

static void send_rules(struct sandbox *sandbox)
{
	if (sandbox->parent)
		send_rules(sandbox->parent);
	if (sandbox->reports.explained_by == sandbox->user->explainer.started)
		return;
	struct buffer text = json_line_from(json_pack(
		"{sb so sI so sb}", "is_container", sandbox_is_container(sandbox), "name",
		json_from_bytes(sandbox->name ?: ""), "parent", (json_int_t)sandbox->parent_handle,
		"view", mounts_to_json(&sandbox->own_view), "require",
		sandbox == sandbox->daemon->outside));
	json_line_add(&text, "policy", effective_text_of(sandbox));
	json_line_add(&text, "ceilings", sandbox->rules.ceilings->text);
	json_t *head = json_pack("{ss sI}", "op", "sandbox", "handle", (json_int_t)sandbox->handle);
	if (send_text(sandbox->user, head, text))
		sandbox->reports.explained_by = sandbox->user->explainer.started;
}

/* The rules go ahead of it, so a denial is explained by those that made it. */
static void ask(const struct pending_denial *pending)
{
	struct user *user = pending->sandbox->user;
	const struct daemon *daemon = user->daemon;
	struct message copy = { .json = json_incref(pending->question.json) };

	if (user->explained_mounts != daemon->mounts_version &&
	    send_text(user, json_pack("{ss}", "op", "mounts"),
		      json_line_from(json_pack("{so}", "mounts", mounts_to_json(&daemon->host)))))
		user->explained_mounts = daemon->mounts_version;
	send_rules(pending->sandbox);
	buffer_add(&copy.bytes, buffer_text(&pending->question.bytes),
		   pending->question.bytes.length);
	helper_send(&user->explainer, copy);
}

static int on_answer(void *context, const struct message *answer)
{
	struct user *user = context;

	if (STAILQ_EMPTY(&user->pending))
		return -EBADMSG;
	user->idle_ticks = 0;
	problem_clear(user->daemon, STAILQ_FIRST(&user->pending)->sandbox, "explain");
	conclude_first(user, json_object_get(answer->json, "members"));
	return 0;
}

static void on_tick(void *context)
{
	struct user *user = context;

	if (STAILQ_EMPTY(&user->pending) && ++user->idle_ticks > MOST_IDLE_TICKS)
		helper_stop(&user->explainer);
}

static int start(sd_event_source *timer, uint64_t now, void *context);

static void on_ended(void *context, UNUSED int status, const char *how)
{
	struct user *user = context;
	struct pending_denial *first = STAILQ_FIRST(&user->pending);

	publish_health(user->daemon, NULL, false, "%s. Denials wait for the next one.", how);
	if (first && first->was_fatal) {
		problem_set(user->daemon, first->sandbox, "explain",
			    "Denials are only counted, as %s.", how);
		conclude_first(user, NULL);
	} else if (first) {
		first->was_fatal = true;
	}
	helper_retry(&user->explainer, start, user);
}

static int start(UNUSED sd_event_source *timer, UNUSED uint64_t now, void *context)
{
	struct user *user = context;
	const struct helper_options options = { HELPER_EXPLAIN,        user->uid,
						.answers_pings = true, .context = user,
						.take = on_answer,     .tick = on_tick,
						.ended = on_ended };
	const struct pending_denial *pending = STAILQ_FIRST(&user->pending);
	struct error error;

	user->explained_mounts = user->idle_ticks = 0;
	if (helper_start(&user->explainer, &options, &error) < 0) {
		if (pending)
			problem_set(user->daemon, pending->sandbox, "explainer",
				    "Denials are only counted, as %s.", error.text);
		while (!STAILQ_EMPTY(&user->pending))
			conclude_first(user, NULL);
		helper_retry(&user->explainer, start, user);
		return 0;
	}
	FOR_EACH_SANDBOX(sandbox, user->daemon)
		if (sandbox->user == user)
			problem_clear(user->daemon, sandbox, "explainer");
	STAILQ_FOREACH(pending, &user->pending, link)
		ask(pending);
	return 0;
}

static void submit(struct pending_denial denial, uint32_t count, bool audited)
{
	struct pending_denial *pending = xcalloc(1, sizeof(*pending));
	struct sandbox *sandbox = denial.sandbox;
	struct user *user = sandbox->user;

	*pending = denial;
	pending->number = ++sandbox->daemon->denials_taken;
	json_object_set_new(pending->question.json, "handle", json_integer(sandbox->handle));
	json_object_update_new(pending->event,
			       json_pack("{ss sI}", "verdict", audited ? "would-deny" : "denied",
					 "count", (json_int_t)count));
	sandbox->reports.pending++;
	if (++user->pending_count > MOST_PENDING || event_log_is_backed_up(&sandbox->daemon->log)) {
		conclude(pending, NULL);
	} else {
		STAILQ_INSERT_TAIL(&user->pending, pending, link);
		if (user->explainer.pid)
			ask(pending);
		else if (!timer_is_set(user->explainer.retry))
			start(NULL, 0, user);
	}
	/* Last, since the caller still holds the count: a kill from here on counts it twice. */
	count_unlogged(sandbox, count);
}

static json_t *denial_event(const struct sandbox *sandbox, const struct timespec *when, pid_t pid,
			    uid_t uid, const char *comm)
{
	json_t *event = sandbox_event(sandbox, "denial", when);
	AUTO_FREE char *name = xstrndup(comm ?: "", sizeof((struct denial){ 0 }.comm));

	json_object_update_new(event, json_pack("{si sI so}", "pid", pid, "uid", (json_int_t)uid,
						"comm", json_from_bytes(name)));
	if (sandbox == sandbox->daemon->outside)
		json_object_set_new(event, "owner", json_integer(uid));
	return event;
}

void explain_kernel_denial(struct sandbox *sandbox, const struct denial *denial, uint32_t count,
			   bool is_queued)
{
	const struct timespec when = wall_time_of(denial->boot_time);
	struct pending_denial pending = {
		.sandbox = sandbox,
		.event = denial_event(sandbox, is_queued ? &when : NULL, (pid_t)denial->pid,
				      denial->pid ? denial->uid : sandbox->owner, denial->comm),
		.question.json = json_pack("{ss so}", "op", "kernel", "host_name",
					   json_from_bytes(dns_name_of(sandbox, &denial->refusal))),
		.queued_bytes = is_queued ? record_size(denial) : 0,
	};

	buffer_add(&pending.question.bytes, denial, record_size(denial));
	submit(pending, count, denial->audited);
}

/* The process may have gone, and its pid to a stranger. */
void explain_network_denial(struct sandbox *sandbox, const json_t *report, uint32_t count)
{
	const pid_t pid = (pid_t)(json_get_integer(report, "pid") & INT_MAX);
	const bool audited = json_is_true(json_object_get(report, "audited"));
	AUTO_FREE char *comm = json_to_bytes(json_object_get(report, "comm"));
	AUTO_CLOSE int process = process_open(pid);
	AUTO_FREE char *cgroup = process < 0 ? NULL : cgroup_of_process(process);
	struct process_status status = { .uid = sandbox->owner };
	char exe[PATH_MAX] = "";

	if (cgroup && path_beneath(cgroup, sandbox->cgroup_path) &&
	    (process_read_status(process, &status) < 0 ||
	     readlinkat(process, "exe", exe, sizeof(exe) - 1) < 0))
		status.uid = sandbox->owner;
	const struct pending_denial pending = {
		.sandbox = sandbox,
		.event = denial_event(sandbox, NULL, pid, status.uid, comm),
		.question.json = json_pack("{ss sb sO?}", "op", "network", "audited", audited,
					   "facts", json_object_get(report, "facts")),
	};
	json_object_set_new(pending.event, "exe", json_from_bytes(exe));
	submit(pending, count, audited);
}

bool explainers_have_caught_up(const struct daemon *daemon, uid_t viewer, uint64_t taken)
{
	FOR_EACH_USER(user, daemon) {
		const struct pending_denial *first = STAILQ_FIRST(&user->pending);

		if (first && first->number <= taken &&
		    (!viewer || viewer == user->uid || user == daemon->outside->user))
			return false;
	}
	return true;
}

void explainer_forget(const struct sandbox *sandbox)
{
	if (sandbox->user->explainer.pid)
		helper_send(&sandbox->user->explainer,
			    (struct message){ .json = json_pack("{ss sI}", "op", "end", "handle",
								(json_int_t)sandbox->handle) });
}
