/* Adds to the draft what a policy can hold, and reports the rest. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"
#include "cgfence/limits.h"
#include "rules/pattern.h"

void import_note(struct import *import, enum difference kind, const char *source, const char *why)
{
	if (source)
		notes_add(&import->notes, kind, source, why);
}

void import_lose(struct import *import, const char *source, const char *why)
{
	import->lost_a_restriction = true;
	import_note(import, WIDER, source ?: "what the tool restricts by itself", why);
}

void import_leave_out(struct import *import, enum part part, const char *source, const char *why)
{
	AUTO_FREE char *named = source && why ? xasprintf("%s (%s)", source, why) : NULL;
	const char *reason = why ? "left out" : "left out, as the policy is full; merge some rules";

	if (part_restricts(part))
		import_lose(import, named ?: source, reason);
	else
		import_note(import, NARROWER, named ?: source, reason);
}

static size_t count_parts(const struct import *import, enum part first, enum part last)
{
	size_t count = 0;

	for (enum part part = first; part <= last; part++)
		count += import->draft.parts[part].count;
	return count;
}

bool import_has_room(const struct import *import, enum part part, bool is_pattern)
{
	if (import->bytes >= MOST_OF(LIMIT_POLICY_BYTES) ||
	    (is_pattern && import->patterns >= LIMIT_PATTERN_RULES))
		return false;
	if (part == PART_ALLOW_HOST || part == PART_DENY_HOST)
		return count_parts(import, PART_ALLOW_HOST, PART_DENY_HOST) <
		       MOST_OF(LIMIT_DESTINATIONS);
	if (part >= PART_KEEP)
		return count_parts(import, part, part) <
		       MOST_OF(part == PART_SECRETS ? LIMIT_SECRET_HOSTS : LIMIT_ENV_RULES);
	return count_parts(import, PART_READ, PART_DENY) +
		       count_parts(import, PART_SOCKETS, PART_SOCKETS) <
	       LIMIT_PATH_RULES;
}

static bool add(struct import *import, enum part part, const char *yaml, bool is_pattern,
		const struct strlist *sources)
{
	const size_t bytes = strlen("    - \n") + strlen(yaml);
	const bool fits = import_has_room(import, part, is_pattern) &&
			  import->bytes + bytes < MOST_OF(LIMIT_POLICY_BYTES);
	struct error error;

	if (strmap_get(&import->draft.written[part], yaml))
		return true;
	if (fits && draft_add_yaml(&import->draft, part, yaml, NULL, &error) == 0) {
		import->bytes += bytes;
		import->patterns += is_pattern;
		return true;
	}
	FOR_EACH(source, sources)
		import_leave_out(import, part, *source, fits ? error.text : NULL);
	if (!sources->count)
		import_leave_out(import, part, yaml, fits ? error.text : NULL);
	return false;
}

void import_add_yaml(struct import *import, enum part part, const char *yaml, const char *source)
{
	AUTO_STRLIST struct strlist sources = { 0 };

	if (source)
		strlist_add(&sources, source);
	add(import, part, yaml, part == PART_SOCKETS && strpbrk(yaml, "*?"), &sources);
}

void import_add(struct import *import, enum part part, const char *text, const char *source)
{
	AUTO_FREE char *yaml = yaml_quote(text);

	import_add_yaml(import, part, yaml, source);
}

static void add_list(struct buffer *yaml, const char *key, const struct strlist *texts)
{
	AUTO_FREE char *list = yaml_list(texts);

	if (texts->count)
		buffer_printf(yaml, ", %s: %s", key, list);
}

bool import_add_rule(struct import *import, const struct held_path *rule,
		     const struct strlist *except)
{
	AUTO_FREE char *path = yaml_quote(rule->text);
	AUTO_BUFFER struct buffer yaml = { 0 };

	buffer_printf(&yaml, "{path: %s", path);
	add_list(&yaml, "all_but", &rule->all_but);
	add_list(&yaml, "except", except);
	buffer_add_byte(&yaml, '}');
	return add(import, rule->part, except->count || rule->all_but.count ? yaml.data : path,
		   except->count || strpbrk(rule->text, "*?"), &rule->sources);
}

void import_unwritable_workspace(struct import *import)
{
	import_add(import, PART_WITHOUT, "write ${workspace}", NULL);
	import_add(import, PART_WITHOUT, "write ${git_store}", NULL);
	import_add(import, PART_READ, "${workspace}", NULL);
	import_add(import, PART_READ, "${git_store}", NULL);
}

void import_drop(struct import *import, const char *variable, const char *source)
{
	static const char *const needed[] = { "HOME", "PATH", "TERM", "CODEX_HOME",
					      "CLAUDE_CONFIG_DIR" };
	bool is_kept = false;

	for (size_t i = 0; import->format->command && i < COUNT_OF(needed); i++) {
		if (!pattern_name_matches(variable, needed[i]))
			continue;
		import_add(import, PART_KEEP, needed[i], NULL);
		is_kept = true;
	}
	FOR_EACH(name, &import->preset.env_keep)
		is_kept |= pattern_name_matches(variable, *name);
	if (is_kept)
		import_note(import, WIDER, source, "the variables that the agent needs are kept");
	import_add(import, PART_DROP, variable, source);
}
