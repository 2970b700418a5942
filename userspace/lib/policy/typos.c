#include "policy/typos.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/spelling.h"
#include "base/strmap.h"
#include "base/text.h"
#include "policy/parse/expand.h"
#include "policy/parse/load.h"
#include "policy/warnings.h"
#include "rules/pattern.h"

/* For all rules together, as many may point into one large folder. */
#define MOST_COMPARISONS 1000000

struct proofreader {
	const struct policy *policy;
	char *shipped;          /* the folder of the shipped policies, or NULL */
	struct strmap known;    /* the names in their rules, which are spelt right */
	struct strlist guarded; /* the paths that they restrict */
	struct strmap written;  /* the paths of the other rules */
	size_t comparisons;
};

static bool is_absent(const char *path)
{
	struct stat status;

	return lstat(path, &status) < 0 && errno == ENOENT;
}

static bool exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

static bool is_shipped(const struct proofreader *reader, const struct path_rule *rule)
{
	return rule->source.kind == SOURCE_BUILT_IN ||
	       (reader->shipped && path_beneath(rule->source.origin, reader->shipped));
}

static void learn_names(struct proofreader *reader, int folder, const char *policy)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct error error;

	if (file_read(folder, policy, LIMIT_POLICY_BYTES, &bytes) < 0 ||
	    policy_file_parse(policy, &bytes, &file, &error) < 0)
		return;
	FOR_EACH(entry, &file.lists[LIST_PATHS])
		for (char *left = entry->source.text, *name; (name = strsep(&left, "/}"));)
			*strmap_slot(&reader->known, name) = reader;
}

/* From those that are not loaded too, as people copy their rules. */
static void learn_shipped_names(struct proofreader *reader)
{
	AUTO_DIR DIR *dir = reader->shipped ? opendir(reader->shipped) : NULL;

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (text_equal(strrchr(entry->d_name, '.'), ".yaml"))
			learn_names(reader, dirfd(dir), entry->d_name);
}

static void study(struct proofreader *reader, const struct path_rule *rule)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);

	if (!is_shipped(reader, rule)) {
		AUTO_FREE char *key = xasprintf("%d%s", rule->kind, path);

		*strmap_slot(&reader->written, key) = reader;
		return;
	}
	if (!*rest && (rule->kind == RULE_HIDE || rule->kind == RULE_DENY))
		strlist_add(&reader->guarded, path);
}

/* python3.11 is no slip for python3.12, nor out for out2. */
static bool differ_in_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "0123456789");
		b += strspn(b, "0123456789");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static bool differ_in_one_letter(const char *a, const char *b)
{
	size_t count = 0;

	for (; *a && *b; a++, b++)
		count += tolower((unsigned char)*a) != tolower((unsigned char)*b);
	return !*a && !*b && count == 1;
}

/* Short names are often a letter apart by chance, as .npm and .nvm are. */
static bool is_slip_for(const char *name, const char *meant, bool is_guarded)
{
	struct spelling spelling = { .word = name };
	const size_t length = strlen(name);

	spelling_offer(&spelling, meant);
	if (!spelling.best || text_equal(name, meant) || differ_in_digits(name, meant))
		return false;
	if (spelling.distance != 1)
		return !spelling.distance || length >= 10;
	return length >= 3 && strlen(meant) >= 3 &&
	       (length > 4 || is_guarded || !differ_in_one_letter(name, meant));
}

/* `path` with its first missing name replaced by one that is nearly the same, or NULL. */
static char *respell(struct proofreader *reader, const struct path_rule *rule, const char *path)
{
	AUTO_FREE char *folder = xstrdup(path);
	char *name;

	do {
		name = strrchr(folder, '/');
		*name++ = '\0';
	} while (*folder && is_absent(folder));
	const char *rest = path + (name - folder) + strlen(name);
	if (strmap_get(&reader->known, name))
		return NULL;
	FOR_EACH(guarded, &reader->guarded) {
		const char *inside = text_after(*guarded, folder);

		if (rule_restricts(rule->kind) && inside && *inside == '/' &&
		    !strchr(inside + 1, '/') && is_slip_for(name, inside + 1, true))
			return xasprintf("%s%s", *guarded, rest);
	}
	AUTO_DIR DIR *dir = opendir(*folder ? folder : "/");
	char *best = NULL;
	for (const struct dirent *entry;
	     dir && reader->comparisons++ < MOST_COMPARISONS && (entry = readdir(dir));) {
		if (!is_slip_for(name, entry->d_name, false))
			continue;
		char *meant = xasprintf("%s/%s%s", folder, entry->d_name, rest);
		AUTO_FREE char *key = xasprintf("%d%s", rule->kind, meant);
		/* Who lists both spellings means both. */
		if (!strmap_get(&reader->written, key) && (!best || strcmp(meant, best) < 0))
			SWAP(best, meant);
		free(meant);
	}
	return best;
}

/* What the text would name with another start, or with slashes for backslashes, or NULL. */
static char *restart(const struct policy *policy, const struct path_rule *rule, const char *path)
{
	const char *text = rule->source.text;
	AUTO_STRLIST struct strlist guesses = { 0 };
	char *slashed = xstrdup(path);

	for (char *at = slashed; (at = strchr(at, '\\'));)
		*at = '/';
	strlist_adopt(&guesses, slashed);
	if (text[0] == '/') {
		AUTO_FREE char *top = xstrndup(path, 1 + strcspn(path + 1, "/"));

		if (is_absent(top)) {
			strlist_adopt(&guesses, path_graft(policy->workspace, path));
			strlist_adopt(&guesses, path_graft(policy->home, path));
		}
	} else if (isalpha((unsigned char)text[0]) && path_beneath(path, policy->workspace)) {
		const char *inside = path_beneath(path, policy->workspace);
		AUTO_FREE char *top =
			xasprintf("%s/%.*s", policy->workspace, (int)strcspn(text, "/"), text);

		if (*inside && strchr(inside + 1, '/') && is_absent(top))
			strlist_add(&guesses, inside);
	}
	FOR_EACH(guess, &guesses)
		if (exists(*guess))
			return xstrdup(*guess);
	return NULL;
}

static void proofread(struct proofreader *reader, const struct path_rule *rule, struct strlist *ret)
{
	const char *rest;
	AUTO_FREE char *path = pattern_split(rule->pattern, &rest);

	if (text_path_set(rule->source.text) != SET_NONE || strstr(rule->source.text, "${tmp}") ||
	    !is_absent(path))
		return;
	AUTO_FREE char *meant = restart(reader->policy, rule, path) ?: respell(reader, rule, path);
	if (!meant)
		return;
	const char *inside = path_beneath(meant, reader->policy->workspace);
	AUTO_FREE char *shown = inside && *inside ? xstrdup(inside + 1)
						  : path_abbreviate(meant, reader->policy->home);
	AUTO_FREE char *what =
		xasprintf("names nothing that exists; did you mean %s%s?", shown, rest);
	policy_warn(ret, &rule->source, what);
}

void policy_typos(const struct policy *policy, struct strlist *ret)
{
	struct proofreader reader = { .policy = policy,
				      .shipped = own_file("share/cgfence/policies", "policies") };

	policy_literal_globs(policy, true, ret);
	learn_shipped_names(&reader);
	FOR_EACH(rule, &policy->paths)
		if (rule->pattern[0] == '/')
			study(&reader, rule);
	FOR_EACH(rule, &policy->paths)
		if (rule->pattern[0] == '/' && !is_shipped(&reader, rule) &&
		    ret->count < MOST_WARNINGS)
			proofread(&reader, rule, ret);
	free(reader.shipped);
	strmap_done(&reader.known);
	strmap_done(&reader.written);
	strlist_done(&reader.guarded);
}
