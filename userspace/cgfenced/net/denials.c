/* What the resolver and the gateway refuse is counted, merged and rationed as the kernel's is. */
#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/boot_time.h"
#include "base/sentence.h"
#include "base/text.h"
#include "cgfenced/core/process.h"
#include "cgfenced/enforce/denials.h"
#include "cgfenced/net/names_private.h"
#include "cgroup/cgroup.h"
#include "explain/denial.h"
#include "explain/reason.h"

#define EVENT_COST_NS 5000000ULL
#define BURST_NS (1000 * EVENT_COST_NS)
#define TEXT_BYTES 2048
#define COMM_BYTES 15

static struct counters *counters_of(const struct sandbox *sandbox)
{
	return kernel_counters(&sandbox->daemon->kernel, sandbox->handle);
}

static __u64 *merged_of(const struct sandbox *sandbox)
{
	return &sandbox->daemon->names->maps.listeners[SLOT_OF(sandbox->handle)].merged;
}

static void count_lost(const struct sandbox *sandbox, uint64_t count)
{
	__atomic_add_fetch(&counters_of(sandbox)->lost, count, __ATOMIC_SEQ_CST);
}

static char *member(const json_t *report, const char *key, size_t most)
{
	AUTO_FREE char *bytes = json_to_bytes(json_object_get(report, key));

	return xstrndup(bytes ?: "", most);
}

/* The process may have gone, and its pid to a stranger. */
static void add_process(json_t *event, const struct sandbox *sandbox, pid_t pid)
{
	AUTO_CLOSE int process = pid > 0 ? process_open(pid) : -1;
	AUTO_FREE char *cgroup = process < 0 ? NULL : cgroup_of_process(process);
	struct process_status status = { .uid = sandbox->owner };
	char exe[PATH_MAX] = "";

	if (cgroup && path_beneath(cgroup, sandbox->cgroup_path) &&
	    (process_read_status(process, &status) < 0 ||
	     readlinkat(process, "exe", exe, sizeof(exe) - 1) < 0))
		status.uid = sandbox->owner;
	json_object_set_new(event, "pid", json_integer(pid));
	json_object_set_new(event, "uid", json_integer(status.uid));
	json_object_set_new(event, "exe", json_from_bytes(exe));
}

static void publish_facts(struct sandbox *sandbox, const struct repeat *repeat)
{
	if (event_log_is_backed_up(&sandbox->daemon->log)) {
		count_lost(sandbox, repeat->count);
		return;
	}
	json_t *event = sandbox_event(sandbox, "denial", NULL);
	json_object_update(event, repeat->facts);
	json_object_set_new(event, "count", json_integer((json_int_t)repeat->count));
	add_process(event, sandbox, (pid_t)repeat->pid);
	if (!sandbox_publish(sandbox, event))
		count_lost(sandbox, repeat->count);
}

void names_flush(struct sandbox *sandbox)
{
	if (!sandbox->names)
		return;
	FOR_EACH(repeat, &sandbox->names->repeats) {
		if (repeat->count)
			publish_facts(sandbox, repeat);
		*merged_of(sandbox) -= repeat->count;
		json_decref(repeat->facts);
	}
	sandbox->names->repeats.count = 0;
}

/* The ration is the one that the kernel's records draw on. */
static bool may_publish(struct counters *counters)
{
	const uint64_t now = boot_time_now(), from = MAX(counters->busy_until, now);

	if (from > now + BURST_NS)
		return false;
	counters->busy_until = from + EVENT_COST_NS;
	return true;
}

/* Takes `facts` over. */
static void record(struct sandbox *sandbox, const json_t *report, const char *target, json_t *facts)
{
	json_auto_t *own = facts;
	AUTO_FREE char *comm = member(report, "comm", COMM_BYTES);
	const json_int_t pid = MIN(MAX(json_get_integer(report, "pid"), 0), INT_MAX);

	json_object_set_new(own, "target", json_from_bytes(target));
	json_object_set_new(own, "comm", json_from_bytes(comm));
	__atomic_add_fetch(&counters_of(sandbox)->refused, 1, __ATOMIC_SEQ_CST);
	denials_flush_soon(sandbox->daemon);
	FOR_EACH(repeat, &sandbox->names->repeats) {
		if (repeat->pid == pid && json_equal(repeat->facts, own)) {
			repeat->count++;
			++*merged_of(sandbox);
			return;
		}
	}
	if (!may_publish(counters_of(sandbox))) {
		count_lost(sandbox, 1);
		return;
	}
	publish_facts(sandbox, &(struct repeat){ own, pid, 1 });
	if (sandbox->names->repeats.count < REPEAT_SLOTS)
		ARRAY_PUSH(&sandbox->names->repeats, (struct repeat){ TAKE(own), pid, 0 });
}

struct wording {
	const char *op, *host;
	bool audited;
	char *rule, *message, *hint; /* the last two are safe on a terminal */
	bool grantable;
};

/* Frees the wording's own texts. */
static json_t *facts_of(const struct sandbox *sandbox, struct wording wording)
{
	json_t *facts =
		json_pack("{ss ss so ss ss}", "verdict", wording.audited ? "would-deny" : "denied",
			  "op", wording.op, "rule", json_from_bytes(wording.rule), "message",
			  wording.message, "hint", wording.hint);

	if (wording.grantable)
		json_object_set_new(facts, "access", json_string("host"));
	if ((wording.host[0] != '/' && policy_is_quiet(&sandbox->effective, wording.host)) ||
	    (wording.audited && !sandbox->effective.audit))
		json_object_set_new(facts, "quiet", json_true());
	free(wording.rule);
	free(wording.message);
	free(wording.hint);
	return facts;
}

static const char *name_of_layer(const struct sandbox *sandbox, const struct gateway_layer *layer)
{
	for (const struct sandbox *above = sandbox->parent; layer && above; above = above->parent)
		if (layer->policy == &above->effective)
			return above->name;
	return sandbox->name;
}

static char *without_hint(const char *rule_text)
{
	AUTO_FREE char *word = text_for_shell(rule_text);

	return xasprintf("To allow it, start the sandbox with --without %s", word);
}

static char *name_hint(const struct sandbox *sandbox, const char *name,
		       const struct name_verdict *verdict)
{
	if (!host_name_is_valid(name))
		return xstrdup("No rule can allow this, since it is not a host name.");
	if (verdict->layer && verdict->layer->policy->is_ceiling)
		return ceiling_hint(verdict->layer->policy->audit);
	if (verdict->rule && verdict->rule->deny)
		return without_hint(verdict->rule->source.text);
	switch (verdict->fault) {
	case NAME_PRIVATE:
		return xasprintf("To allow it, write the rule as {host: %s, private: true}", name);
	case NAME_TOO_INTRICATE:
		return xstrdup("Merge the rules for this name into fewer ranges of ports.");
	default:
		return allow_command(name_of_layer(sandbox, verdict->layer), "host", name);
	}
}

/* `text` is that of the rule that decides, or NULL. */
static char *rule_name(const char *prefix, const char *text, bool denies)
{
	if (text)
		return xasprintf("%s%s %s", prefix, denies ? "deny" : "allow", text);
	return xasprintf("%s%s", prefix, *prefix ? "network.allow" : "default");
}

void names_refuse_name(struct sandbox *sandbox, const json_t *report, const char *name,
		       struct name_verdict verdict)
{
	const struct rule_source *source = verdict.rule ? &verdict.rule->source : NULL;
	const char *reason = source && source->reason && verdict.rule->deny ? source->reason : "";
	const char *prefix = rule_prefix(verdict.layer ? verdict.layer->policy : NULL);
	AUTO_FREE char *target = xstrndup(name, TEXT_BYTES);
	AUTO_FREE char *why = name_verdict_why(&verdict);
	AUTO_FREE char *message = xasprintf("%s: looking up %s, because %s.%s%s",
					    verdict.allowed ? "Would block" : "Blocked", target,
					    why, *reason ? " " : "", reason);
	const struct wording wording = {
		.op = "resolve",
		.host = target,
		.audited = verdict.allowed,
		.rule = rule_name(prefix, source ? source->text : NULL,
				  source && verdict.rule->deny),
		.message = text_for_terminal(message),
		.hint = name_hint(sandbox, target, &verdict),
		.grantable =
			!*prefix && verdict.fault == NAME_UNLISTED && host_name_is_valid(target),
	};

	record(sandbox, report, target, facts_of(sandbox, wording));
}

static bool says(const json_t *report, const char *key)
{
	return json_is_true(json_object_get(report, key));
}

static char *web_hint(const json_t *report, const char *rule)
{
	AUTO_FREE char *shown = text_for_terminal(rule);

	if (*rule && says(report, "denies"))
		return without_hint(rule);
	if (*rule)
		return xasprintf("To allow it, widen the policy's rule for %s.", shown);
	return xstrdup(says(report, "by_policy") ? "To allow it, add the host to the policy."
						 : "No policy can allow this as it was sent.");
}

void names_refuse_web(struct sandbox *sandbox, const json_t *report)
{
	const bool is_request = text_equal(json_get_text(report, "act"), "http");
	AUTO_FREE char *target = member(report, "target", TEXT_BYTES);
	AUTO_FREE char *host = member(report, "host", HOST_NAME_BYTES);
	AUTO_FREE char *rule = member(report, "rule", TEXT_BYTES);
	AUTO_FREE char *message = member(report, "message", 2 * (size_t)TEXT_BYTES);
	AUTO_FREE char *place =
		xasprintf("%s:%u", host, (uint16_t)json_get_integer(report, "port"));
	const bool by_trial = text_equal(json_get_text(report, "layer"), TITLE_OF_TRIAL);
	const bool by_ceiling =
		by_trial || text_equal(json_get_text(report, "layer"), TITLE_OF_CEILING);
	const char *prefix =
		rule_prefix(&(struct policy){ .is_ceiling = by_ceiling, .audit = by_trial });
	const bool grantable = says(report, "grantable") && host_name_is_valid(host);
	const struct wording wording = {
		.op = is_request ? "http" : "connect",
		.host = place,
		.audited = says(report, "audited"),
		.rule = *rule || says(report, "by_policy")
				? rule_name(prefix, *rule ? rule : NULL, says(report, "denies"))
				: xstrdup(ORIGIN_BUILT_IN),
		.message = sentence_for_terminal(message),
		.hint = grantable    ? allow_command(sandbox->name, "host", place)
			: by_ceiling ? ceiling_hint(by_trial)
				     : web_hint(report, rule),
		/* `access` promises that `target` is what to grant. */
		.grantable = grantable && text_equal(target, place),
	};

	record(sandbox, report, target, facts_of(sandbox, wording));
}
