/* Holds the other tool's paths, in a policy's spelling, until all are known. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"
#include "cgfence/limits.h"
#include "policy/parse/expand.h"
#include "rules/pattern.h"

/* Well past what a policy holds, so that grants do not crowd out restrictions. */
#define MOST_HELD (10 * LIMIT_PATH_RULES)

int held_path_locate(const struct import *import, struct held_path *rule, struct error *error)
{
	AUTO_STRLIST struct strlist environment = { 0 };
	AUTO_STRLIST struct strlist used = { 0 };
	const struct variables variables = { .workspace = import->preset.workspace,
					     .start = import->preset.workspace,
					     .home = import->preset.home,
					     .tmp = import->preset.tmp,
					     .set = SET_NONE,
					     .environment = &environment,
					     .used = &used };
	const char *rest;

	if (strstr(rule->text, "${env:"))
		for (char *const *entry = import->environment; entry && *entry; entry++)
			strlist_add(&environment, *entry);
	const int result = expand_pattern(&variables, rule->text, &rule->pattern, error);
	if (result == 0)
		rule->root = pattern_split(rule->pattern, &rest);
	return result;
}

void held_path_done(struct held_path *rule)
{
	free(rule->text);
	free(rule->pattern);
	free(rule->root);
	strlist_done(&rule->sources);
	strlist_done(&rule->all_but);
}

void import_note_path(struct import *import, enum difference kind, const struct held_path *rule,
		      const char *why)
{
	FOR_EACH(source, &rule->sources)
		import_note(import, kind, *source, why);
}

/* A relative path moves with the workspace, so it is not the same rule as an absolute one. */
static char *key_of(const struct held_path *rule)
{
	AUTO_FREE char *all_but = strlist_join(&rule->all_but, "/");

	return xasprintf("%d %d %d %s//%s", rule->part, rule->precedence,
			 text_is_relative(rule->text), rule->pattern, all_but);
}

struct held_path *import_find_path(const struct import *import, enum part part,
				   enum precedence precedence, const char *text)
{
	AUTO(held_path_done)
	struct held_path wanted = { .part = part, .precedence = precedence, .text = xstrdup(text) };
	struct error error;

	if (held_path_locate(import, &wanted, &error) < 0)
		return NULL;
	AUTO_FREE char *key = key_of(&wanted);
	return strmap_get(&import->paths_by_key, key);
}

static void hold(struct import *import, const struct foreign_path *path, const char *text)
{
	AUTO(held_path_done)
	struct held_path rule = { .part = path->part,
				  .precedence = path->precedence,
				  .text = xstrdup(text) };
	struct error error;

	if (import->paths.count >= MOST_HELD) {
		import_leave_out(import, path->part, path->source, NULL);
		return;
	}
	if (strstr(text, "${")) {
		import_leave_out(import, path->part, path->source,
				 "${ is plain text there and a variable here; write the path out");
		return;
	}
	if (held_path_locate(import, &rule, &error) < 0) {
		import_leave_out(import, path->part, path->source, error.text);
		return;
	}
	if (path->all_but)
		strlist_add_all(&rule.all_but, path->all_but);
	AUTO_FREE char *key = key_of(&rule);
	struct held_path *held = strmap_get(&import->paths_by_key, key);
	if (!held) {
		held = xcalloc(1, sizeof(*held));
		SWAP(*held, rule);
		*strmap_slot(&import->paths_by_key, key) = held;
		ARRAY_PUSH(&import->paths, held);
	}
	held->forbids_writing |= path->forbids_writing;
	if (path->source)
		strlist_add(&held->sources, path->source);
}

/* Whoever wrote {a,b} in a restriction meant both, though the other tool does not read it so. */
static void hold_choices(struct import *import, const struct foreign_path *path, const char *glob)
{
	AUTO_STRLIST struct strlist choices = { 0 };

	if (!glob_expand_braces(glob, &choices) || choices.count < 2)
		return;
	import_note(import, NARROWER, path->source,
		    "{a,b} is plain text there; here each choice is restricted too");
	FOR_EACH(choice, &choices)
		import_path(import, path, *choice);
}

bool import_path(struct import *import, const struct foreign_path *path, const char *glob)
{
	AUTO_TRANSLATION struct translation result = { 0 };
	const bool restricts = part_restricts(path->part);
	struct foreign_path own = *path;

	if (strlen(glob) >= LIMIT_PATH_BYTES) {
		import_leave_out(import, path->part, path->source, "no path is that long");
		return false;
	}
	glob_translate(path->start, glob, path->syntax, &result);
	if (result.is_broader || !result.texts.count)
		import_note(import, NARROWER, path->source,
			    restricts
				    ? "only *, ? and **/ are wildcards here, so more is restricted"
				    : "left out, as only *, ? and **/ are wildcards here");
	if (result.is_broader && !restricts)
		return false;
	if (result.wants_folder)
		import_note(import, restricts ? NARROWER : WIDER, path->source,
			    "meant for folders, but also holds for a file of that name");
	if (path->part == PART_READ && path->precedence == DEEPER_WINS && result.matches_beneath)
		import_note(import, NARROWER, path->source, "denials within it still hold");
	if (restricts && result.matches_beneath)
		own.precedence = RESTRICTION_WINS;
	FOR_EACH(text, &result.texts)
		hold(import, &own, *text);
	if (restricts && (path->syntax != GLOB_CODEX || !result.is_wild))
		hold_choices(import, path, glob);
	return result.is_wild;
}
