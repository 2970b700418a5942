/* Puts the held restrictions into the draft. There they beat every grant but for their `except`. */
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cgfence/author/import_grants.h"
#include "cgfence/author/import_needs.h"
#include "policy/parse/expand.h"
#include "rules/pattern.h"

#define OVERRULES "also holds for what is granted within it"

struct placing {
	struct import *import;
	struct held_grants grants;
	struct needs needs;
};

/* What one restriction leaves out. */
struct exceptions {
	struct strlist texts;
	ARRAY(const struct held_path *) grants;
	const struct held_path *last; /* the latest that lies beneath no other */
	bool covers_nothing;
};

static void put_restriction(struct placing *placing, const struct held_path *rule);

static bool gives_way(const struct placing *placing, const struct held_path *rule,
		      const struct held_path *grant)
{
	if (rule->precedence != DEEPER_WINS || grant->precedence != DEEPER_WINS ||
	    (rule->part == PART_PROTECT && grant->part != PART_WRITE) ||
	    !pattern_covers(rule->pattern, grant->root))
		return false;
	return rule->part == PART_PROTECT || !pattern_matches(rule->pattern, grant->root) ||
	       (grant->part == PART_READ && placing->import->format->is_like_srt);
}

static bool can_conflict(const struct held_path *rule, const struct held_path *grant)
{
	return rule->part == PART_DENY || grant->part == PART_WRITE;
}

/* Within a denied folder, srt mounts what may be read on top of what may be written. */
static void note_if_shadowed(struct import *import, const struct held_path *grant,
			     const struct held_path *outer)
{
	if (import->format->is_like_srt && grant->part == PART_WRITE && outer->part == PART_READ)
		import_note_path(
			import, WIDER, grant,
			"writable here, though the other sandbox lets a wider allowRead undo that");
}

static void except_grants(struct placing *placing, const struct held_path *rule,
			  struct exceptions *ret)
{
	bool overrules = false, opens_writing = false;

	for (size_t i = grants_first_from(&placing->grants, rule->root);
	     i < placing->grants.plain.count &&
	     path_beneath(placing->grants.plain.items[i]->root, rule->root);
	     i++) {
		const struct held_path *grant = placing->grants.plain.items[i];

		if (!gives_way(placing, rule, grant)) {
			overrules |= grant->precedence == DEEPER_WINS &&
				     can_conflict(rule, grant) &&
				     pattern_covers(rule->pattern, grant->root);
			continue;
		}
		ARRAY_PUSH(&ret->grants, grant);
		opens_writing |= grant->part == PART_WRITE;
		ret->covers_nothing |=
			text_equal(grant->pattern, rule->pattern) &&
			text_is_relative(grant->text) == text_is_relative(rule->text);
		if (ret->last && path_beneath(grant->root, ret->last->root)) {
			note_if_shadowed(placing->import, grant, ret->last);
			continue;
		}
		ret->last = grant;
		strlist_add(&ret->texts, grant->text);
	}
	FOR_EACH(each, &placing->grants.wild) {
		const struct held_path *grant = *each;

		if (!can_conflict(rule, grant) || !(path_beneath(grant->root, rule->root) ||
						    path_beneath(rule->root, grant->root)))
			continue;
		overrules = true;
		if (opens_writing && grant->part == PART_READ)
			import_note_path(placing->import, WIDER, grant,
					 "there it can make an allowWrite within it read-only");
	}
	if (overrules)
		import_note_path(placing->import, NARROWER, rule, OVERRULES);
}

/* An `except` counts as a pattern. Past their limit, a restriction can still hold without it. */
static void drop_if_full(struct import *import, const struct held_path *rule,
			 struct exceptions *exceptions)
{
	if (!exceptions->texts.count || exceptions->covers_nothing ||
	    import_has_room(import, rule->part, true))
		return;
	strlist_done(&exceptions->texts);
	exceptions->grants.count = 0;
	import_note_path(import, NARROWER, rule, OVERRULES);
}

/* The policy may later be used for a workspace in the home, though this one is not. */
static void except_workspace(const struct placing *placing, const struct held_path *rule,
			     struct exceptions *ret)
{
	const struct import *import = placing->import;

	if (rule->precedence == DEEPER_WINS && rule->part == PART_DENY &&
	    !text_is_relative(rule->text) && path_beneath(import->preset.home, rule->pattern) &&
	    !pattern_covers(rule->pattern, import->preset.workspace) &&
	    (import_find_path(import, PART_WRITE, DEEPER_WINS, ".") ||
	     import_find_path(import, PART_READ, DEEPER_WINS, ".")))
		strlist_add(&ret->texts, ".");
}

/* The rule leaves the agent's folder to the preset, so the grants that it beats must stay out. */
static void stop_grants_at(const struct placing *placing, const struct held_path *rule,
			   const char *folder)
{
	FOR_EACH(held, &placing->import->paths) {
		struct held_path *grant = *held;

		grant->stops_at_agent |=
			!part_restricts(grant->part) && can_conflict(rule, grant) &&
			(path_beneath(grant->root, folder) || path_beneath(folder, grant->root)) &&
			!gives_way(placing, rule, grant);
	}
}

static bool is_reopened(const struct exceptions *exceptions, const char *path)
{
	FOR_EACH(grant, &exceptions->grants)
		if (path_beneath(path, (*grant)->root))
			return true;
	return false;
}

static void except_needs(struct placing *placing, const struct held_path *rule,
			 struct exceptions *ret)
{
	const char *spared_folder = NULL;

	FOR_EACH(need, &placing->needs.all) {
		const char *path = need_hit(need, rule);

		if (!path || (spared_folder && path_beneath(path, spared_folder)) ||
		    (!text_equal(need->text, AGENT_FILES) && is_reopened(ret, path)))
			continue;
		if (need->is_agents_folder) {
			spared_folder = need->probes.items[0];
			stop_grants_at(placing, rule, spared_folder);
		}
		strlist_add(&ret->texts, need->text);
		if (!need->is_implied)
			import_note_path(placing->import, WIDER, rule,
					 "does not hold for what the agent needs, such as its "
					 "program and login; see the rule's `except`");
	}
}

static void put_derived(struct placing *placing, const struct held_path *from, enum part part,
			const char *text)
{
	AUTO(held_path_done)
	struct held_path rule = { .part = part, .precedence = DEEPER_WINS, .text = xstrdup(text) };
	struct error error;

	if (from->sources.count)
		strlist_add(&rule.sources, from->sources.items[0]);
	if (held_path_locate(placing->import, &rule, &error) < 0)
		import_leave_out(placing->import, part, text, error.text);
	else
		put_restriction(placing, &rule);
}

/* An `except` covers all beneath it, where the rule's wildcards may match again. */
static void restrict_within(struct placing *placing, const struct held_path *rule,
			    const struct held_path *grant)
{
	AUTO_STRLIST struct strlist tails = { 0 };

	pattern_remainders(rule->pattern, grant->root, &tails);
	FOR_EACH(tail, &tails) {
		AUTO_BUFFER struct buffer text = { 0 };

		buffer_add_text(&text, grant->text);
		for (const char *at = *tail; *at; at++)
			buffer_add(&text, *at == '\\' ? ++at : at, 1);
		put_derived(placing, rule, rule->part, buffer_text(&text));
	}
}

static void follow_up(struct placing *placing, const struct held_path *rule,
		      const struct exceptions *exceptions)
{
	const char *outermost = NULL;

	FOR_EACH(each, &exceptions->grants) {
		const struct held_path *grant = *each,
				       *writer = grants_writer_of(&placing->grants, grant->root);
		struct stat status;
		const bool is_file = stat(grant->root, &status) == 0 && !S_ISDIR(status.st_mode);

		/* What is opened again for reading is not written under a grant from outside. */
		if (grant->part == PART_READ && writer && !gives_way(placing, rule, writer) &&
		    !(is_file && pattern_matches(rule->pattern, grant->root)))
			put_derived(placing, grant, PART_PROTECT, grant->text);
		if (outermost && path_beneath(grant->root, outermost))
			continue;
		outermost = grant->root;
		if (!is_file && pattern_first_span(rule->pattern))
			restrict_within(placing, rule, grant);
	}
}

static void put_restriction(struct placing *placing, const struct held_path *rule)
{
	struct exceptions exceptions = { 0 };

	if (import_has_room(placing->import, rule->part, pattern_has_wildcard(rule->pattern))) {
		except_grants(placing, rule, &exceptions);
		drop_if_full(placing->import, rule, &exceptions);
		except_workspace(placing, rule, &exceptions);
		except_needs(placing, rule, &exceptions);
	}
	if (exceptions.covers_nothing || import_add_rule(placing->import, rule, &exceptions.texts))
		follow_up(placing, rule, &exceptions);
	strlist_done(&exceptions.texts);
	free(exceptions.grants.items);
}

/* Settings often forbid both reading and changing a path, and the first says it all. */
static void merge_into_denial(const struct import *import, struct held_path *rule)
{
	struct held_path *denial =
		import_find_path(import, PART_DENY, RESTRICTION_WINS, rule->text);

	if (!denial)
		return;
	strlist_add_all(&denial->sources, &rule->sources);
	rule->is_redundant = true;
}

void import_put_restrictions(struct import *import)
{
	struct placing placing = { .import = import };

	grants_list(import, &placing.grants);
	needs_find(import, &placing.needs);
	FOR_EACH(rule, &import->paths)
		if ((*rule)->part == PART_PROTECT)
			merge_into_denial(import, *rule);
	FOR_EACH(each, &import->paths) {
		const struct held_path *rule = *each;

		if (part_restricts(rule->part) && !rule->is_redundant)
			put_restriction(&placing, rule);
		else if (rule->forbids_writing && grants_writer_of(&placing.grants, rule->root))
			put_derived(&placing, rule, PART_PROTECT, rule->text);
	}
	held_grants_done(&placing.grants);
	needs_done(&placing.needs);
}
