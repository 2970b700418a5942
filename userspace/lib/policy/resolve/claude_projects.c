#include "policy/resolve/claude_projects.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "policy/resolve/policy_resolver.h"

#define LONGEST_PLAIN_NAME 200
#define REPLACEMENT_CHARACTER 0xfffd

struct spelt {
	struct buffer name;
	uint32_t hash;
};

/* Claude Code is JavaScript, so it goes by units of UTF-16. */
static void add_unit(struct spelt *spelt, uint32_t unit)
{
	buffer_add_byte(&spelt->name, unit < 128 && isalnum((int)unit) ? (char)unit : '-');
	spelt->hash = spelt->hash * 31 + unit;
}

static uint32_t take_character(const unsigned char **at)
{
	const unsigned char first = *(*at)++;
	const int following = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
	uint32_t character = first & (0x3fU >> following);

	if (!following)
		return first < 0x80 ? first : REPLACEMENT_CHARACTER;
	for (int i = 0; i < following; i++) {
		if ((**at & 0xc0) != 0x80)
			return REPLACEMENT_CHARACTER;
		character = character << 6 | (*(*at)++ & 0x3fU);
	}
	return character;
}

static void add_in_base_36(struct buffer *text, uint32_t number)
{
	if (number >= 36)
		add_in_base_36(text, number / 36);
	buffer_add_byte(text, "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36]);
}

char *claude_project_name(const char *path)
{
	struct spelt spelt = { 0 };

	for (const unsigned char *at = (const unsigned char *)path; *at;) {
		const uint32_t character = take_character(&at);

		if (character > 0xffff)
			add_unit(&spelt, 0xd800 + ((character - 0x10000) >> 10));
		add_unit(&spelt, character > 0xffff ? 0xdc00 + (character & 0x3ff) : character);
	}
	if (spelt.name.length > LONGEST_PLAIN_NAME) {
		spelt.name.length = LONGEST_PLAIN_NAME;
		buffer_add_byte(&spelt.name, '-');
		add_in_base_36(&spelt.name, spelt.hash >> 31 ? -spelt.hash : spelt.hash);
	}
	return buffer_take(&spelt.name);
}

/* Transcripts go by the folder in which it starts, and memory by the top of the main checkout. */
static void find_folders(struct policy_resolver *resolver, struct strlist *ret)
{
	const char *workspace = resolver->policy.workspace;
	const struct strlist *parents = &resolver->sets[SET_GIT_PARENTS];
	AUTO_FREE char *current = NULL;
	struct error unset;

	strlist_add(ret, workspace);
	if (expand_value(&resolver->variables, "${env:PWD}", &current, &unset) == 0 &&
	    current[0] == '/') {
		AUTO_FREE char *real = resolution_target(&resolver->cache, current);

		if (path_beneath(real, workspace))
			strlist_add(ret, real);
	}
	if (parents->count)
		strlist_add(ret, parents->items[parents->count - 1]);
	FOR_EACH(store, &resolver->sets[SET_GIT_STORE]) {
		const bool is_bare = !text_equal(basename(*store), ".git");

		strlist_adopt(ret,
			      xstrndup(*store, strlen(*store) - (is_bare ? 0 : strlen("/.git"))));
	}
}

/* A copy is a project of its own, and must not change the real one's memory. */
static void move_to_copy(const struct copy_mapping *copy_mapping, struct strlist *folders)
{
	FOR_EACH(folder, folders) {
		char *moved = xasprintf("%s%s", copy_mapping->to,
					path_beneath(*folder, copy_mapping->from) ?: "");

		free(*folder);
		*folder = moved;
	}
}

void claude_projects_find(struct policy_resolver *resolver)
{
	const struct copy_mapping *copy_mapping = &resolver->request->copy_mapping;
	struct strlist *projects = &resolver->sets[SET_CLAUDE_PROJECTS];
	AUTO_STRLIST struct strlist folders = { 0 };
	AUTO_FREE char *store = NULL;
	struct error error;

	if (expand_value(&resolver->variables, "${env:CLAUDE_CONFIG_DIR:-~/.claude}/projects",
			 &store, &error) < 0)
		return;
	find_folders(resolver, &folders);
	if (copy_mapping->from && copy_mapping->to)
		move_to_copy(copy_mapping, &folders);
	FOR_EACH(folder, &folders) {
		AUTO_FREE char *name = claude_project_name(*folder);
		AUTO_FREE char *project = xasprintf("%s/%s", store, name);

		if (*name && !strlist_has(projects, project))
			strlist_add(projects, project);
	}
}
