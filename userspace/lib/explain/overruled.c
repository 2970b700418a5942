#include "explain/overruled.h"

#include <errno.h>

#include "base/text.h"
#include "decide/signing.h"
#include "explain/reason.h"
#include "rules/destination.h"
#include "rules/hosts.h"
#include "rules/pattern.h"

#define MOST_NOTES 20

static int forbid(const struct policy *ceiling, const char *doing, const char *target,
		  const struct reason *reason, struct error *error)
{
	const struct rule_source *source = reason->source;

	if (source)
		return fail(error, -EACCES, "the ceiling forbids %s %s, by `%s %s` (%s)", doing,
			    target, reason->kind, source->text, source->origin);
	return fail(error, -EACCES, "the ceiling forbids %s %s, which is not in `%s` of %s", doing,
		    target, reason->kind, ceiling->name);
}

static int overrule_path(const struct ceilings *ceilings, const char *path, bool is_folder,
			 bool writes, struct error *error)
{
	AUTO_STRLIST struct strlist names = { 0 };

	strlist_add(&names, path);
	FOR_EACH_CEILING(ceiling, ceilings)
	{
		const struct reason reason = ceiling_path_reason(ceiling, &names, is_folder, 0,
								 writes ? RIGHT_WRITE : RIGHT_READ);

		if (!ceiling->audit && reason.ceiling)
			return forbid(ceiling, writes ? "writing" : "reading", path, &reason,
				      error);
	}
	return 0;
}

static int overrule_path_rule(const struct ceilings *ceilings, const struct path_rule *rule,
			      struct error *error)
{
	const char *rest;

	if ((rule->kind != RULE_READ && rule->kind != RULE_WRITE) ||
	    rule->source.kind != SOURCE_FLAG)
		return 0;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);
	return overrule_path(ceilings, path, false, rule->kind == RULE_WRITE, error);
}

/* Weighs one of a ceiling's rules, whose destinations hold, or merely meet, the granted ones. */
struct weighing {
	struct port_range ports;
	bool is_listed;
	const struct rule_source *denial;
};

static void weigh(struct weighing *weighing, bool holds, bool meets, bool denies,
		  struct port_range ports, const struct rule_source *source)
{
	const struct port_range granted = weighing->ports;

	if (denies && holds && ports.first <= granted.first && ports.last >= granted.last)
		weighing->denial = source;
	weighing->is_listed |= !denies && (holds || meets) && ports.first <= granted.last &&
			       ports.last >= granted.first;
}

static struct weighing weigh_host(const struct policy *ceiling, const struct host_rule *granted)
{
	struct weighing weighing = { granted->ports, ceiling->unlisted & UNLISTED_HOSTS, NULL };

	FOR_EACH(rule, &ceiling->hosts)
		weigh(&weighing, host_pattern_matches(rule->name, granted->name),
		      host_pattern_matches(granted->name, rule->name), rule->deny, rule->ports,
		      &rule->source);
	return weighing;
}

static bool network_holds(const struct address_rule *outer, const struct address_rule *inner)
{
	return outer->prefix <= inner->prefix &&
	       address_within(inner->address, outer->address, outer->prefix);
}

static struct weighing weigh_address(const struct policy *ceiling,
				     const struct address_rule *granted)
{
	struct weighing weighing = { granted->ports, ceiling->unlisted & UNLISTED_HOSTS, NULL };

	FOR_EACH(rule, &ceiling->addresses)
		weigh(&weighing, network_holds(rule, granted), network_holds(granted, rule),
		      rule->deny, rule->ports, &rule->source);
	return weighing;
}

static bool leaves_something(struct weighing weighing, struct reason *objection)
{
	if (weighing.denial)
		*objection = (struct reason){ .kind = "deny", .source = weighing.denial };
	return weighing.is_listed && !weighing.denial;
}

/* A destination can come to several rules, which all have its text. */
static int overrule_destination(const struct policy *ceiling, const struct policy *granted,
				const struct rule_source *source, struct error *error)
{
	struct reason objection = { .kind = "network.allow" };

	if (ceiling->audit || source->kind != SOURCE_FLAG)
		return 0;
	FOR_EACH(rule, &granted->hosts)
		if (text_equal(rule->source.text, source->text) &&
		    leaves_something(weigh_host(ceiling, rule), &objection))
			return 0;
	FOR_EACH(rule, &granted->addresses)
		if (text_equal(rule->source.text, source->text) &&
		    leaves_something(weigh_address(ceiling, rule), &objection))
			return 0;
	return forbid(ceiling, "reaching", source->text, &objection, error);
}

static void note(int result, const struct error *error, struct strlist *notes)
{
	if (result < 0 && !strlist_has(notes, error->text))
		strlist_add(notes, error->text);
}

void ceilings_find_overruled(const struct ceilings *ceilings, const struct policy *granted,
			     struct strlist *overruled)
{
	struct error error;
	size_t flags = 0;

	FOR_EACH(rule, &granted->paths)
		if (rule->source.kind == SOURCE_FLAG && flags++ < MOST_NOTES)
			note(overrule_path_rule(ceilings, rule, &error), &error, overruled);
	FOR_EACH_CEILING(ceiling, ceilings)
	{
		flags = 0;
		FOR_EACH(rule, &granted->hosts)
			if (rule->source.kind == SOURCE_FLAG && flags++ < MOST_NOTES)
				note(overrule_destination(ceiling, granted, &rule->source, &error),
				     &error, overruled);
		FOR_EACH(rule, &granted->addresses)
			if (rule->source.kind == SOURCE_FLAG && flags++ < MOST_NOTES)
				note(overrule_destination(ceiling, granted, &rule->source, &error),
				     &error, overruled);
	}
}

static int overrule_key_use(const struct policy *ceiling, const struct signing_rule *rule,
			    struct error *error)
{
	const bool has_port = rule->ports.first == rule->ports.last;
	const struct key_request request = { rule->use, rule->name, rule->user,
					     has_port ? rule->ports.first : 0 };

	if (ceiling->audit || (ceiling->unlisted & unlisted_use(rule->use)) ||
	    rule->name[0] == '*' || find_signing_rule(ceiling, &request))
		return 0;
	return forbid(ceiling, "using your keys for", rule->source.text,
		      &(struct reason){ .kind = key_use_name(rule->use) }, error);
}

void ceilings_note_overruled(const struct ceilings *ceilings, const struct policy *policy,
			     struct strlist *notes)
{
	struct error error;

	note(overrule_path(ceilings, policy->original ?: policy->workspace, true, true, &error),
	     &error, notes);
	ceilings_find_overruled(ceilings, policy, notes);
	FOR_EACH_CEILING(ceiling, ceilings)
	{
		for (size_t i = 0; i < policy->signing.count && i < MOST_NOTES; i++)
			note(overrule_key_use(ceiling, &policy->signing.items[i], &error), &error,
			     notes);
	}
}
