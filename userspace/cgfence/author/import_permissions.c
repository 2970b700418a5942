/* Claude Code's `permissions`: rules for its tools, whose paths are written as in .gitignore. */
#include <string.h>

#include "base/text.h"
#include "cgfence/author/importer.h"
#include "cgfence/limits.h"
#include "rules/pattern.h"

#define MOST_NEGATIONS 32

/* A rule such as Read(!name), which takes a name out of those before it in its list. */
struct negation {
	size_t position;
	enum part part;
	const char *source;
	char *name;
	bool is_used;
};

struct listing {
	struct import *import;
	const char *own_start;
	bool restricts, asks;
	size_t position;
	ARRAY(struct negation) negations;
};

/* The text within TOOL(...), or NULL. */
static char *operand_of(const char *rule, const char *tool)
{
	const char *rest = text_after(rule, tool);

	return rest && *rest == '(' && strlen(rest) > 2 && strchr(rest, '\0')[-1] == ')'
		       ? xstrndup(rest + 1, strlen(rest) - 2)
		       : NULL;
}

static char *path_of(const struct listing *listing, const char *rule, enum part *ret_part)
{
	char *read = operand_of(rule, "Read");

	*ret_part = listing->restricts ? (read ? PART_DENY : PART_PROTECT)
				       : (read ? PART_READ : PART_WRITE);
	return read ?: operand_of(rule, "Edit") ?: operand_of(rule, "Write");
}

static void collect_negation(struct listing *listing, const char *rule, size_t position)
{
	enum part part;
	AUTO_FREE char *path = path_of(listing, rule, &part);

	if (!path || *path != '!')
		return;
	const char *name = text_after(path, "!**/") ?: path + 1;
	if (!listing->restricts)
		import_note(listing->import, NOT_CARRIED_OVER, rule,
			    "only `deny` and `ask` take a ! rule");
	else if (*name && !strpbrk(name, "/[\\$") && !strstr(name, "**") &&
		 strlen(name) < LIMIT_LEFT_OUT_BYTES / MOST_NEGATIONS &&
		 listing->negations.count < MOST_NEGATIONS)
		ARRAY_PUSH(&listing->negations,
			   (struct negation){ position, part, rule, xstrdup(name), false });
	else
		import_note(listing->import, NARROWER, rule, "this exception is left out");
}

static void find_negated(struct listing *listing, enum part part, const char *glob,
			 struct strlist *ret)
{
	const char *name = basename(glob);

	if (!strpbrk(name, "*?") || strpbrk(name, "[{\\") || strstr(name, "**"))
		return;
	FOR_EACH(negation, &listing->negations) {
		if (negation->position < listing->position || negation->part != part ||
		    (!strpbrk(negation->name, "*?") && !pattern_name_matches(name, negation->name)))
			continue;
		strlist_add(ret, negation->name);
		negation->is_used = true;
	}
}

/* One name is found at any depth. For a restriction, so is one folder with all that is in it. */
static bool is_at_any_depth(const char *glob, bool restricts)
{
	const char *slash = strchr(glob, '/');

	if (glob[0] == '.' && strchr("/", glob[1 + (glob[1] == '.')]))
		return false;
	if (text_equal(glob, "*") || text_equal(glob, "**") || text_after(glob, "**/"))
		return false;
	return restricts && (!slash || !slash[1] || text_equal(slash, "/**"));
}

static void add_path(struct listing *listing, enum part part, const char *rule, const char *glob)
{
	AUTO_STRLIST struct strlist negated = { 0 };
	struct foreign_path how = {
		.part = part,
		/* What may be edited is also opened to commands; what may be read is not. */
		.precedence = part == PART_WRITE ? DEEPER_WINS : RESTRICTION_WINS,
		.syntax = GLOB_GITIGNORE,
		.source = rule,
		.start = "",
		.all_but = &negated,
	};
	AUTO_FREE char *anywhere = xasprintf("**/%s", glob);

	if (text_after(glob, "//")) {
		glob++;
	} else if (glob[0] == '/') {
		how.start = *listing->own_start ? listing->own_start : "./";
		glob++;
	} else if (!path_beneath(glob, "~")) {
		find_negated(listing, part, glob, &negated);
		glob = is_at_any_depth(glob, listing->restricts) ? anywhere : glob;
	}
	if (text_after(rule, "Write("))
		import_note(listing->import, listing->restricts ? NARROWER : WIDER, rule,
			    "Claude Code heeds only Edit(...); here this counts as one");
	import_path(listing->import, &how, glob);
}

static void add_rule(struct listing *listing, const char *rule)
{
	enum part part;
	AUTO_FREE char *path = path_of(listing, rule, &part);
	AUTO_FREE char *site = operand_of(rule, "WebFetch");
	const char *domain = site ? text_after(site, "domain:") : NULL;

	if (path && *path == '!')
		return;
	if (path)
		add_path(listing, part, rule, path);
	else if (domain)
		import_host(listing->import, listing->restricts ? PART_DENY_HOST : PART_ALLOW_HOST,
			    domain, rule);
	else
		import_note(listing->import, NOT_CARRIED_OVER, rule,
			    listing->asks ? "Claude Code goes on asking about these itself"
			    : listing->restricts
				    ? "Claude Code goes on denying these itself"
				    : "Claude Code goes on allowing these, within the policy");
	if (listing->asks && (path || domain))
		import_note(listing->import, NARROWER, rule, ASKED_IS_DENIED);
}

static void take_list(struct listing listing, json_t *permissions, const char *key)
{
	AUTO_STRLIST struct strlist rules = { 0 };

	take_texts(permissions, key, &rules);
	for (size_t i = 0; i < rules.count; i++)
		collect_negation(&listing, rules.items[i], i);
	for (; listing.position < rules.count; listing.position++)
		add_rule(&listing, rules.items[listing.position]);
	FOR_EACH(negation, &listing.negations) {
		if (!negation->is_used)
			import_note(listing.import, NARROWER, negation->source,
				    "this exception is left out");
		free(negation->name);
	}
	free(listing.negations.items);
}

void import_permissions(struct import *import, json_t *permissions, const char *own_start)
{
	AUTO_STRLIST struct strlist folders = { 0 };
	struct listing listing = { .import = import, .own_start = own_start };

	take_list(listing, permissions, "allow");
	listing.restricts = true;
	take_list(listing, permissions, "deny");
	listing.asks = true;
	take_list(listing, permissions, "ask");
	take_texts(permissions, "additionalDirectories", &folders);
	FOR_EACH(folder, &folders)
		import_path(import,
			    &(struct foreign_path){ .part = PART_WRITE,
						    .precedence = DEEPER_WINS,
						    .source = *folder,
						    .start = "" },
			    *folder);
}
