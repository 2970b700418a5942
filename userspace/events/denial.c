#include "events/denial.h"

#include <string.h>

#include "events/act.h"
#include "table/grounds.h"
#include "util/text.h"

#define BUILT_IN "built in"

static struct grounds grounds_of(const struct refusal *refusal, const struct policy *policy,
				 const struct strlist *names)
{
	if (refusal->cause != CAUSE_RULES)
		return cause_grounds(refusal->cause);
	if (refusal->target_kind == TARGET_ENDPOINT) {
		const struct grounds grounds = address_grounds(policy, &refusal->endpoint);

		/* The policy may have been reloaded since. */
		return text_equal(grounds.kind, "deny") ? grounds : cause_grounds(CAUSE_RULES);
	}
	return path_grounds(policy, names, refusal->is_folder, refusal->rights, refusal->need);
}

static char *suggest_flag(const char *flag, const char *value)
{
	AUTO_FREE char *word = text_for_shell(value);

	return xasprintf("To allow it, start the sandbox with %s %s", flag, word);
}

static char *suggest_grant(const struct refusal *refusal, const char *target)
{
	if (refusal->target_kind == TARGET_ENDPOINT)
		return suggest_flag("--host", target);
	if (refusal->need & RIGHT_SOCKET)
		return xstrdup("To allow it, list the socket under network.sockets in the policy.");
	return suggest_flag(refusal->need & RIGHT_WRITE ? "--write" : "--read", target);
}

static char *hint_of(const struct refusal *refusal, const struct grounds *grounds,
		     const char *target)
{
	if (refusal->cause >= CAUSE_FIRST_ABSOLUTE ||
	    (grounds->source && text_equal(grounds->source->origin, BUILT_IN)))
		return xstrdup("No policy can allow this. Do it outside the sandbox.");
	if (grounds->source)
		return suggest_flag("--without", grounds->source->text);
	switch (refusal->cause) {
	case CAUSE_RULES:
	case CAUSE_OUTSIDERS_SERVICE:
		return suggest_grant(refusal, target);
	case CAUSE_CHANGES_RIGHTS:
		return xstrdup("Copy it instead, as mv does, so that each file is judged.");
	case CAUSE_NOT_LISTENING:
		return xasprintf("To allow it, add %u to network.listen in the policy.",
				 refusal->number);
	case CAUSE_UNSTABLE:
		return xstrdup("Try again.");
	default:
		return xstrdup("No rule can allow it there. Use a copy in the workspace.");
	}
}

static char *rule_of(const struct refusal *refusal, const struct grounds *grounds)
{
	const bool by_default = refusal->cause == CAUSE_RULES ||
				refusal->cause == CAUSE_OUTSIDERS_SERVICE ||
				refusal->cause == CAUSE_NOT_LISTENING;

	return grounds_rule(grounds) ?: xstrdup(by_default ? "default" : BUILT_IN);
}

static char *message_of(const struct denial *denial, const struct act *act,
			const struct grounds *grounds)
{
	AUTO_FREE char *reason = text_for_terminal(
		grounds->source && grounds->source->reason ? grounds->source->reason : "");

	return xasprintf("%s: %s, because %s.%s%s", denial->audited ? "Would block" : "Blocked",
			 act->doing, grounds->why, *reason ? " " : "", reason);
}

static const char *first_of(const struct strlist *names)
{
	return names->count ? names->items[0] : NULL;
}

static void set_bytes(json_t *event, const char *key, char *bytes)
{
	json_object_set_new(event, key, json_from_bytes(bytes));
	free(bytes);
}

/* Its names are escaped already, and must not be again. */
static void set_sentence(json_t *event, const char *key, char *sentence)
{
	json_object_set_new(event, key, json_string(sentence));
	free(sentence);
}

void denial_describe(json_t *event, const struct denial *denial, json_int_t count,
		     const struct denial_setting *setting)
{
	const struct mounts *const views[] = { setting->host, setting->own_view };
	const struct refusal *refusal = &denial->refusal;
	struct strlist names[PART_COUNT] = { 0 };

	for (enum denial_part part = 0; part < PART_COUNT; part++)
		record_names(denial, part, views, COUNT_OF(views), &names[part]);
	AUTO_ACT struct act act = act_describe(denial, first_of(&names[PART_TARGET]),
					       first_of(&names[PART_OTHER]), setting->policy->home);
	const struct grounds grounds = grounds_of(refusal, setting->policy, &names[PART_TARGET]);

	json_object_set_new(event, "verdict",
			    json_string(denial->audited ? "would-deny" : "denied"));
	json_object_set_new(event, "op", json_string(op_name(refusal->op)));
	json_object_set_new(event, "target", json_from_bytes(act.target));
	if (names[PART_OTHER].count)
		json_object_set_new(event, refusal->number ? "from" : "to",
				    json_from_bytes(first_of(&names[PART_OTHER])));
	set_bytes(event, "rule", rule_of(refusal, &grounds));
	json_object_set_new(event, "count", json_integer(count));
	json_object_set_new(event, "pid", json_integer(denial->pid));
	json_object_set_new(event, "uid",
			    denial->pid ? json_integer(denial->uid)
					: json_incref(json_object_get(event, "owner")));
	set_bytes(event, "comm", xstrndup(denial->comm, sizeof(denial->comm)));
	json_object_set_new(event, "exe", json_from_bytes(first_of(&names[PART_EXE]) ?: ""));
	set_sentence(event, "message", message_of(denial, &act, &grounds));
	set_sentence(event, "hint", hint_of(refusal, &grounds, act.target));
	for (enum denial_part part = 0; part < PART_COUNT; part++)
		strlist_done(&names[part]);
}
