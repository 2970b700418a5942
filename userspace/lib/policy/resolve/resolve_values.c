#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/credentials.h"
#include "policy/resolve/agent.h"
#include "policy/resolve/policy_resolver.h"
#include "rules/pattern.h"

static bool is_overridden(const struct policy_set *set, const struct loaded_file *file,
			  enum list list, const char *name)
{
	FOR_EACH_FILE(heir, set) {
		if (!file_extends(set, heir, file))
			continue;
		FOR_EACH(entry, &heir->content.lists[list])
			if (!entry->dropped && text_equal(entry->source.text, name))
				return true;
	}
	return false;
}

/* Moving a tool's files to ${state} is a default, which gives way to any other value. */
static bool gives_way(const struct policy_set *set, const struct entry *entry)
{
	if (!strstr(entry->value, "${state}"))
		return false;
	FOR_EACH_FILE(file, set)
		FOR_EACH(other, &file->content.lists[LIST_ENV_SET])
			if (!other->dropped && text_equal(other->source.text, entry->source.text) &&
			    !strstr(other->value, "${state}") &&
			    !is_overridden(set, file, LIST_ENV_SET, other->source.text))
				return true;
	return false;
}

/* A value that adds to its own variable must not carry a credential past `env.drop`. */
static bool extends_a_credential(const struct policy_resolver *resolver, const struct entry *entry)
{
	AUTO_FREE char *reference = xasprintf("${env:%s:-}", entry->source.text);
	AUTO_FREE char *start = xasprintf("%s=", entry->source.text);

	FOR_EACH(inherited, &resolver->request->environment)
		if (text_after(*inherited, start))
			return strstr(entry->value, reference) &&
			       credentials_in(*inherited + strlen(start));
	return false;
}

/* Order never matters, so two policies of which neither extends the other have to agree. */
static int add_setting(struct policy_resolver *resolver, struct entry *entry,
		       struct strmap *settled)
{
	void **slot = strmap_slot(settled, entry->source.text);
	const struct entry *rival = *slot;
	AUTO_FREE char *value = NULL;

	if (rival && !text_equal(rival->value, entry->value))
		return fail(
			resolver->error, -EINVAL,
			"%s: %s is set to something else at %s; set it in a policy that extends "
			"both",
			entry->source.origin, entry->source.text, rival->source.origin);
	if (rival)
		return 0;
	*slot = entry;
	struct variables variables = resolver->variables;
	const struct strlist nothing = { 0 };
	if (extends_a_credential(resolver, entry)) {
		variables.environment = &nothing;
		resolver_note(resolver, "your own %s is left out, as it holds a credential",
			      entry->source.text);
	}
	const int result = expand_value(&variables, entry->value, &value, resolver->error);
	if (result == 0)
		strlist_adopt(&resolver->policy.env_set,
			      xasprintf("%s=%s", entry->source.text, value));
	else if (result == -ENOKEY)
		resolver_note(resolver, "%s: set %s is left out: %s", entry->source.origin,
			      entry->source.text, resolver->error->text);
	else if (result != -ENODATA)
		return blame(entry->source.origin, result, resolver->error);
	return 0;
}

int resolve_settings(struct policy_resolver *resolver)
{
	AUTO_STRMAP struct strmap settled = { 0 };
	int result = 0;

	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_ENV_SET])
			if (result == 0 && resolver->policy.env_set.count <= LIMIT_ENV_RULES &&
			    !entry->dropped &&
			    !is_overridden(&resolver->set, file, LIST_ENV_SET,
					   entry->source.text) &&
			    !gives_way(&resolver->set, entry))
				result = add_setting(resolver, entry, &settled);
	state_move_home(resolver);
	return result;
}

/* A policy's own limit beats an inherited one. Of unrelated ones the tightest holds. */
int resolve_limits(struct policy_resolver *resolver)
{
	struct limits *limits = &resolver->policy.limits;

	FOR_EACH_FILE(file, &resolver->set) {
		FOR_EACH(entry, &file->content.lists[LIST_LIMITS]) {
			const char *key = entry->source.text;
			uint64_t *limit = text_equal(key, "memory") ? &limits->memory
					  : text_equal(key, "pids") ? &limits->pids
								    : &limits->cpu_percent;

			if (!entry->dropped &&
			    !is_overridden(&resolver->set, file, LIST_LIMITS, key) &&
			    (!*limit || entry->amount < *limit))
				*limit = entry->amount;
		}
	}
	return 0;
}

/* Leaving one out would give the next another meaning, so an unset variable is an error. */
static int add_args(struct policy_resolver *resolver, const struct loaded_file *file)
{
	FOR_EACH(entry, &file->content.lists[LIST_ARGS]) {
		char *word = NULL;

		if (entry->dropped)
			continue;
		const int result = expand_value(&resolver->variables, entry->source.text, &word,
						resolver->error);
		if (result < 0)
			return blame(entry->source.origin, result, resolver->error);
		strlist_adopt(&resolver->policy.args, word);
	}
	return 0;
}

int resolve_args(struct policy_resolver *resolver)
{
	int result = 0;

	/* An agent's arguments would mean nothing to a shell that is started under its preset. */
	FOR_EACH(file, &resolver->set.parents_first) {
		const struct agent *agent = agent_of_preset((*file)->name);

		if (!agent || agent == agent_of(resolver->request->command))
			result = result ?: add_args(resolver, *file);
	}
	return result;
}

/* A word such as "notes.txt" may be a host or a file, and is kept as both. */
int resolve_quiet(struct policy_resolver *resolver, const struct entry *entry)
{
	const char *text = entry->source.text;
	AUTO_FREE char *pattern = NULL;
	const char *rest;

	if (text_equal(text, TOOL_SECRETS)) {
		FOR_EACH(secret, &resolver->sets[SET_TOOL_SECRETS])
			if (resolver->policy.quiet_paths.count < LIMIT_QUIET_RULES / 2)
				strlist_adopt(&resolver->policy.quiet_paths,
					      pattern_from_literal(*secret));
		return 0;
	}
	if (!strchr("/~$.", text[0]))
		strlist_add(&resolver->policy.quiet_peers, text);
	const int result = expand_pattern(&resolver->variables, text, &pattern, resolver->error);
	if (result < 0)
		return result == -EINVAL ? blame(entry->source.origin, result, resolver->error) : 0;
	AUTO_FREE char *path = pattern_split(pattern, &rest);
	AUTO_RESOLUTION struct resolution route = { 0 };

	resolution_follow(&resolver->cache, path, &route);
	AUTO_FREE char *linked = pattern_join(route.target ?: path, rest);
	strlist_add(&resolver->policy.quiet_paths, pattern);
	/* A planted link must not silence the denials of another place. */
	if (route.links.count && !links_judge(resolver, &route, LINKS_NAMED).doubt &&
	    pattern_is_valid(linked))
		strlist_add(&resolver->policy.quiet_paths, linked);
	return 0;
}
