#include "policy/resolve/committed.h"

#include <string.h>

#include "base/git_id.h"
#include "base/text.h"
#include "policy/resolve/policy_resolver.h"
#include "policy/survey/paths.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define PIN_STEM "/.cgfence-pin."
#define PIN_REASON                                                                                 \
	"A sandbox may read a committed file here, so no other folder may take its place."
#define BENEATH_REASON "Only a file of that name is committed."

void neighbours_done(struct neighbours *neighbours)
{
	FOR_EACH(policy, &neighbours->policies)
		policy_done(policy);
	free(neighbours->policies.items);
}

void committed_collect_patterns(struct policy_resolver *resolver)
{
	FOR_EACH_FILE(file, &resolver->set)
		FOR_EACH(entry, &file->content.lists[LIST_PATHS]) {
			char *pattern = NULL;
			struct error reported_with_the_rule;

			if (!entry->unless_committed || entry->dropped ||
			    expand_pattern(&resolver->variables, entry->source.text, &pattern,
					   &reported_with_the_rule) < 0)
				continue;
			entry_finish_pattern(entry, &pattern);
			strlist_adopt(&resolver->committed.patterns, pattern);
		}
}

/* Folders with the same rules beneath them can be swapped, so each pin has a name of its own. */
static char *pin_for(const char *folder)
{
	char id[GIT_ID_BYTES];

	git_object_id("blob", folder, strlen(folder), false, id);
	AUTO_FREE char *name = xasprintf(PIN_STEM "%s", id);
	return pattern_join(folder, name);
}

static bool is_pin(const struct path_rule *rule)
{
	return rule->kind == RULE_PROTECT && rule->source.kind == SOURCE_BUILT_IN &&
	       strstr(rule->pattern, PIN_STEM);
}

static bool could_replace(const struct policy *neighbour, const char *folder)
{
	const char *workspace = neighbour->original ?: neighbour->workspace;
	const char *rest = path_beneath(folder, workspace);
	AUTO_FREE char *pin = pin_for(folder);

	FOR_EACH(rule, &neighbour->paths)
		if (is_pin(rule) && text_equal(rule->pattern, pin))
			return false;
	/* Also one that cannot write there: a later start may learn of the pins from it alone. */
	return rest ? *rest != '\0' : find_path_rule(neighbour, RULE_WRITE, folder, true) != NULL;
}

static bool is_replaceable(const struct neighbours *neighbours, const char *folder)
{
	FOR_EACH(neighbour, &neighbours->policies)
		if (could_replace(neighbour, folder))
			return true;
	return false;
}

/* Takes `pattern` over. */
static int add_guard(struct policy_resolver *resolver, enum rule_kind kind, char *pattern,
		     const char *reason)
{
	struct path_rule rule = {
		.kind = kind,
		.pattern = pattern,
		.source = { path_abbreviate(pattern, resolver->policy.home), xstrdup(BUILT_IN),
			    xstrdup(reason), SOURCE_BUILT_IN },
	};

	return resolver_emit(resolver, &rule);
}

static int pin(struct policy_resolver *resolver, const char *folder, struct strmap *pinned)
{
	void **seen = strmap_slot(pinned, folder);

	if (*seen)
		return 0;
	*seen = pinned;
	return add_guard(resolver, RULE_PROTECT, pin_for(folder), PIN_REASON);
}

static int adopt_pins(struct policy_resolver *resolver, const struct policy *neighbour,
		      struct strmap *pinned)
{
	int result = 0;

	FOR_EACH(rule, &neighbour->paths) {
		const char *rest;
		AUTO_FREE char *path = is_pin(rule) ? pattern_split(rule->pattern, &rest) : NULL;
		AUTO_FREE char *folder = path ? place_parent(path) : NULL;

		FOR_EACH(start, &resolver->starts)
			if (result == 0 && folder && path_beneath(folder, *start))
				result = pin(resolver, folder, pinned);
	}
	return result;
}

static bool any_is_in_a_subfolder(const struct strlist *files, const char *workspace)
{
	FOR_EACH(file, files)
		if (strrchr(*file, '/') != path_beneath(*file, workspace))
			return true;
	return false;
}

int committed_settle(struct policy_resolver *resolver)
{
	const struct policy_spec *spec = resolver->request;
	AUTO_STRLIST struct strlist found = resolver->committed.files;
	AUTO_NEIGHBOURS struct neighbours neighbours = { 0 };
	AUTO_STRMAP struct strmap pinned = { 0 };
	int result = 0;

	resolver->committed.files = (struct strlist){ 0 };
	if (spec->find_neighbours)
		result = spec->find_neighbours(
			&resolver->starts,
			any_is_in_a_subfolder(&found, resolver->policy.workspace), &neighbours,
			resolver->error);
	FOR_EACH(neighbour, &neighbours.policies)
		result = result ?: adopt_pins(resolver, neighbour, &pinned);
	const char *held = NULL;
	FOR_EACH(file, &found) {
		AUTO_FREE char *folder = place_parent(*file);

		if (is_replaceable(&neighbours, folder)) {
			held = held ?: *file;
			continue;
		}
		strlist_add(&resolver->committed.files, *file);
		result = result ?: pin(resolver, folder, &pinned);
		/* An exception also covers what is beneath, should a folder take the name. */
		result = result
				 ?: add_guard(resolver, RULE_DENY, pattern_join(*file, "/*"),
					      BENEATH_REASON);
	}
	if (held)
		resolver_note(resolver,
			      "%s is committed, but stays denied: a sandbox that is already "
			      "running could put another folder in the place of its own",
			      held);
	return result;
}

void committed_add_excepts(const struct policy_resolver *resolver, struct path_rule *rule)
{
	FOR_EACH(file, &resolver->committed.files)
		if (pattern_matches(rule->pattern, *file))
			strlist_adopt(&rule->except, pattern_from_literal(*file));
}
