#include "explain/denial.h"

#include <string.h>

#include "base/text.h"
#include "explain/act.h"
#include "explain/offer.h"
#include "explain/reason.h"
#include "explain/risk.h"

/* The sandbox, this one or one above it, whose rules stand in the way. */
struct blame {
	const char *sandbox;
	struct reason reason;
};

static struct reason reason_in(const struct policy *policy, const struct refusal *refusal,
			       const struct strlist *names)
{
	if (refusal->target_kind != TARGET_ENDPOINT)
		return path_reason(policy, names, refusal->is_folder, refusal->rights,
				   refusal->need);
	return address_denial_reason(policy, &refusal->endpoint);
}

static bool grants_it(const struct policy *policy, const struct refusal *refusal,
		      const struct strlist *names)
{
	if (refusal->target_kind == TARGET_ENDPOINT)
		return address_reason(policy, &refusal->endpoint).source;
	return path_reason(policy, names, refusal->is_folder, GRANTED_RIGHTS, refusal->need).source;
}

static struct reason objection_of(const struct policy *ceiling, const struct refusal *refusal,
				  const char *host_name, const struct strlist *names)
{
	if (refusal->cause == CAUSE_NOT_LISTENING)
		return ceiling_listen_reason(ceiling, refusal->number);
	if (refusal->cause != CAUSE_RULES && refusal->cause != CAUSE_OUTSIDERS_SERVICE)
		return (struct reason){ 0 };
	if (refusal->target_kind == TARGET_ENDPOINT)
		return ceiling_address_reason(ceiling, &refusal->endpoint, host_name);
	return ceiling_path_reason(ceiling, names, refusal->is_folder,
				   refusal->rights & GRANTED_RIGHTS, refusal->need);
}

/* A ceiling comes first, since no change to the policy would help. */
static struct blame find_blame(const struct denial *denial, const struct denial_setting *setting,
			       const struct strlist *names)
{
	const struct refusal *refusal = &denial->refusal;
	const struct layers *layers = &setting->layers;
	struct blame blame = { setting->names[0], cause_reason(refusal->cause) };

	for (size_t i = 0; setting->ceilings && i < setting->ceilings->count; i++) {
		const struct policy *ceiling = &setting->ceilings->items[i];
		const struct reason reason =
			objection_of(ceiling, refusal, setting->host_name, names);

		if (reason.ceiling && ceiling->audit == (bool)denial->audited)
			return (struct blame){ setting->names[0], reason };
	}
	if (refusal->cause != CAUSE_RULES)
		return blame;
	for (size_t i = 0; i < layers->count; i++) {
		blame.reason = reason_in(layers->items[i], refusal, names);
		if (blame.reason.source)
			return (struct blame){ setting->names[i], blame.reason };
	}
	for (size_t i = layers->count; i-- > 0;)
		if (!grants_it(layers->items[i], refusal, names))
			blame.sandbox = setting->names[i];
	return blame;
}

static bool is_absolute(const struct refusal *refusal, const struct reason *reason)
{
	return refusal->cause >= CAUSE_FIRST_ABSOLUTE ||
	       (reason->source && reason->source->kind == SOURCE_BUILT_IN);
}

static bool is_hard_link(const struct reason *reason)
{
	return reason->source && reason->rule_kind == RULE_PROTECT_LINKED;
}

/* The flag of `cgfence allow` that would let it through, without its dashes, or NULL. */
static const char *access_of(const struct refusal *refusal, const struct reason *reason)
{
	const unsigned int lacking = refusal->need & ~refusal->rights;

	if (reason->ceiling || is_absolute(refusal, reason))
		return NULL;
	if (refusal->cause == CAUSE_NOT_LISTENING)
		return "listen";
	if (refusal->cause != CAUSE_RULES && refusal->cause != CAUSE_OUTSIDERS_SERVICE)
		return NULL;
	if (refusal->target_kind == TARGET_ENDPOINT)
		return reason->source ? NULL : "host";
	if (refusal->need & RIGHT_SOCKET)
		return reason->source ? NULL : "socket";
	if ((lacking & RIGHT_EXEC) ||
	    (refusal->rights & refusal->need & (RIGHT_NO_EXEC | RIGHT_WAYPOINT | RIGHT_NO_SPECIAL)))
		return NULL;
	if (refusal->need & RIGHT_WRITE)
		return "write";
	/* A grant to list lifts no restriction. */
	return refusal->is_folder && !reason->source ? "list" : "read";
}

static char *scope_of(const struct refusal *refusal, const struct policy *policy,
		      const char *access, const char *target)
{
	const struct surroundings surroundings = { policy->home, policy->workspace };

	if (text_equal(access, "listen"))
		return xasprintf("%u", refusal->number);
	if (text_equal(access, "write"))
		return lasting_path(&surroundings, target, refusal->op == OP_CREATE);
	return xstrdup(target);
}

static struct offer offer_for(const struct refusal *refusal, const struct policy *policy,
			      const struct reason *reason, const char *target)
{
	struct offer offer = { .access = access_of(refusal, reason) };

	if (reason->ceiling || is_absolute(refusal, reason) || is_hard_link(reason))
		return (struct offer){ 0 };
	if (reason->source && refusal->target_kind != TARGET_ENDPOINT) {
		offer.risk = restriction_risk(reason->rule_kind);
		if (offer.access && reason->rule_kind != RULE_HIDE)
			offer.scope = xstrdup(target);
	} else if (offer.access) {
		offer.scope = scope_of(refusal, policy, offer.access, target);
		offer.risk = access_risk(policy, offer.access, target, refusal->is_folder);
	}
	if (!offer.risk && offer.scope && !text_equal(offer.scope, target))
		offer.risk = access_risk(policy, offer.access, offer.scope, true);
	return offer;
}

static const char *other_advice(const struct refusal *refusal)
{
	switch (refusal->cause) {
	case CAUSE_SERVICE_MANAGER:
		return "To allow it all the same, list the socket under network.sockets in the "
		       "policy.";
	case CAUSE_RULES:
		return "To allow it, list the program under exec.allow in the policy.";
	case CAUSE_CHANGES_RIGHTS:
		return "Copy it instead, as mv does, so that each file is judged.";
	case CAUSE_QUIC:
		return "Most clients fall back to TCP. If this one does not, turn HTTP/3 off.";
	case CAUSE_UNSTABLE:
		return "Try again.";
	case CAUSE_EXPIRED:
		return "Nothing more is allowed. Start a new sandbox with a longer --ttl.";
	default:
		return "No rule can allow it there. Use a copy in the workspace.";
	}
}

char *ceiling_hint(bool on_trial)
{
	return xstrdup(on_trial ? "The administrator is trying out a ceiling that would block "
				  "this. Tell them if you need it."
				: "No policy or grant can allow this. Ask the administrator, who "
				  "sets the ceiling.");
}

static char *hint_of(const struct refusal *refusal, const struct blame *blame,
		     const struct offer *offer)
{
	const struct rule_source *source = blame->reason.source;
	AUTO_FREE char *word = text_for_shell(source ? source->text : "");

	if (offer->scope)
		return allow_command(blame->sandbox, offer);
	if (is_hard_link(&blame->reason))
		return xstrdup("Replace the file instead: change a copy, and move that over it.");
	if (blame->reason.ceiling)
		return ceiling_hint(blame->reason.ceiling->audit);
	if (is_absolute(refusal, &blame->reason) && refusal->cause != CAUSE_SERVICE_MANAGER)
		return xstrdup("No policy can allow this. Do it outside the sandbox.");
	if (source && blame->reason.rule_kind == RULE_HIDE)
		return xstrdup("Do it outside the sandbox.");
	if (offer->access)
		return xstrdup("Its name changes each time, and its folder holds unrelated things. "
			       "To allow it, put a pattern under files.write in the policy.");
	return source ? xasprintf("To allow it, start the sandbox with --without %s", word)
		      : xstrdup(other_advice(refusal));
}

static char *rule_of(const struct refusal *refusal, const struct reason *reason)
{
	const bool by_default = refusal->cause == CAUSE_RULES ||
				refusal->cause == CAUSE_OUTSIDERS_SERVICE ||
				refusal->cause == CAUSE_NOT_LISTENING;

	return reason_rule(reason) ?: xstrdup(by_default ? "default" : ORIGIN_BUILT_IN);
}

static char *message_of(const struct denial *denial, const struct act *act,
			const struct reason *reason)
{
	AUTO_FREE char *remark = text_for_terminal(
		reason->source && reason->source->reason ? reason->source->reason : "");

	return xasprintf("%s: %s, because %s.%s%s", denial->audited ? "Would block" : "Blocked",
			 act->doing, reason->why, *remark ? " " : "", remark);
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

void denial_describe(json_t *event, const struct denial *denial,
		     const struct denial_setting *setting)
{
	const struct mounts *const views[] = { setting->host, setting->own_view };
	const struct refusal *refusal = &denial->refusal;
	const struct policy *policy = setting->layers.items[0];
	struct strlist names[PART_COUNT] = { 0 };

	for (enum denial_part part = 0; part < PART_COUNT; part++)
		record_names(denial, part, views, COUNT_OF(views), &names[part]);
	AUTO_ACT struct act act = act_describe(denial, first_of(&names[PART_TARGET]),
					       first_of(&names[PART_OTHER]), policy->home);
	if (setting->host_name) {
		json_object_set_new(event, "address", json_from_bytes(act.target));
		act_name_host(&act, refusal, setting->host_name);
	}
	const struct blame blame = find_blame(denial, setting, &names[PART_TARGET]);
	AUTO_OFFER struct offer offer = offer_for(refusal, policy, &blame.reason, act.target);

	json_object_set_new(event, "op", json_string(op_name(refusal->op)));
	json_object_set_new(event, "target", json_from_bytes(act.target));
	if (names[PART_OTHER].count)
		json_object_set_new(event, refusal->number ? "from" : "to",
				    json_from_bytes(first_of(&names[PART_OTHER])));
	set_bytes(event, "rule", rule_of(refusal, &blame.reason));
	json_object_set_new(event, "exe", json_from_bytes(first_of(&names[PART_EXE]) ?: ""));
	set_sentence(event, "message", message_of(denial, &act, &blame.reason));
	offer_describe(event, &offer, hint_of(refusal, &blame, &offer));
	/* A program that goes through /proc inspects every process there. */
	const char *quiet_as = refusal->op == OP_TRACE ? "/proc" : act.target;
	/* A trial is for the administrator to read. */
	if (policy_is_quiet(policy, quiet_as) || (denial->audited && !policy->audit))
		json_object_set_new(event, "quiet", json_true());
	for (enum denial_part part = 0; part < PART_COUNT; part++)
		strlist_done(&names[part]);
}
