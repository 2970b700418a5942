/*
 * The compiled table must give every path the rights that the rules give it one by one.
 * A line is a letter and patterns: r, w, s, p, d or h for a rule and its excepts (a capital for
 * `type: file`), m for a mount point, or q for paths to ask about.
 */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "fuzz.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"
#include "rules/validate.h"
#include "table/compile.h"
#include "table/lookup.h"
#include "table/rights.h"

#define MOST_QUESTIONS 200

static const char kind_letters[] = "rwspdhnuol";
static const struct {
	enum rule_kind kind;
	unsigned int right;
} kinds[] = {
	{ RULE_READ, RIGHT_READ },
	{ RULE_WRITE, RIGHT_WRITE },
	{ RULE_SOCKET, RIGHT_SOCKET },
	{ RULE_PROTECT, RIGHT_PROTECT },
	{ RULE_DENY, RIGHT_DENY },
	{ RULE_HIDE, RIGHT_HIDE },
	{ RULE_PROTECT_SPECIAL, RIGHT_NO_SPECIAL },
	{ RULE_PROTECT_UNLESS_MADE, RIGHT_UNLESS_MADE },
	{ RULE_REPORT, RIGHT_REPORT },
	{ RULE_REPORT_LINKS, RIGHT_REPORT_LINKS },
};

struct trial {
	struct policy policy;
	struct mounts mounts;
	struct strlist questions;
};

static void ask(struct trial *trial, const char *path)
{
	if (trial->questions.count < MOST_QUESTIONS && path_is_normal(path))
		strlist_add(&trial->questions, path);
}

/* Paths that the pattern matches, with `filler` for each star. */
static void ask_like(struct trial *trial, const char *pattern, const char *filler)
{
	AUTO_BUFFER struct buffer path = { 0 };

	for (; *pattern; pattern++) {
		if (*pattern == '*' || *pattern == '?')
			buffer_add_text(&path, *pattern == '*' ? filler : "\xc3\xa9");
		else
			buffer_add_byte(&path, *(pattern += *pattern == '\\'));
	}
	ask(trial, buffer_text(&path));
	buffer_add_text(&path, "/a");
	ask(trial, buffer_text(&path));
}

/* Each is a filesystem of its own, and hides no earlier mount. */
static void mount_at(struct trial *trial, char *point)
{
	FOR_EACH(mount, &trial->mounts)
		if (strlen(mount->point) >= strlen(point))
			return;
	mounts_add(&trial->mounts, &(struct mount){ .device = (uint32_t)trial->mounts.count + 1,
						    .root = "/",
						    .point = point,
						    .type = "ext4" });
}

static void read_line(struct trial *trial, char *line)
{
	const char letter = *line++;
	const char *kind = strchr(kind_letters, tolower((unsigned char)letter));
	struct path_rule *rule = NULL;

	for (char *word; (word = strsep(&line, " "));) {
		if (letter == 'm' && path_is_normal(word))
			mount_at(trial, word);
		if (letter == 'q')
			ask(trial, word);
		if (!kind || !pattern_is_valid(word))
			continue;
		ask_like(trial, word, "a");
		ask_like(trial, word, "x/b");
		if (rule && pattern_leaves_out(word))
			continue;
		if (rule) {
			strlist_add(&rule->except, word);
			continue;
		}
		rule = ARRAY_ADD(&trial->policy.paths);
		rule->kind = kinds[kind - kind_letters].kind;
		/* In the table a report falls on a folder of that name too. */
		rule->files_only = letter != *kind && !rule_reports(rule->kind);
		rule->pattern = xstrdup(word);
	}
}

static unsigned int cited_rights(const struct policy *policy, const char *path, bool is_folder)
{
	unsigned int rights = !is_folder && find_waypoint_rule(policy, path) ? RIGHT_WAYPOINT : 0;

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (find_path_rule(policy, kinds[i].kind, path, is_folder))
			rights |= kinds[i].right;
	return rights_simplify(rights);
}

/* A rule that lies beneath a broader one of its own kind adds nothing, and may be dropped. */
static bool needs_waypoint(const struct policy *policy, const char *path)
{
	FOR_EACH(rule, &policy->paths) {
		const struct policy alone = { .paths = { .items = rule, .count = 1 } };

		if (find_waypoint_rule(&alone, path) &&
		    !find_path_rule(policy, rule->kind, path, true))
			return true;
	}
	return false;
}

static bool names_fit(const char *path)
{
	for (; *path; path = strchrnul(path + 1, '/'))
		if (strcspn(path + 1, "/") > NAME_MAX)
			return false;
	return true;
}

static void compare(const struct trial *trial, const struct u32_array *table, const char *path)
{
	const struct lookup found = table_lookup_path(table, &trial->mounts, path);
	const unsigned int as_folder = cited_rights(&trial->policy, path, true);
	const unsigned int as_file = cited_rights(&trial->policy, path, false);
	const unsigned int optional =
		needs_waypoint(&trial->policy, path) ? 0 : as_file & RIGHT_WAYPOINT;

	if (!found.unknown && (found.cursor.as_folder & ~RIGHT_SHARED) == as_folder &&
	    (found.cursor.as_file | optional) == as_file)
		return;
	fprintf(stderr, "%s: the table says %#x/%#x (doubt %#x), the rules %#x/%#x\n", path,
		found.cursor.as_folder, found.cursor.as_file, found.unknown, as_folder, as_file);
	abort();
}

/* The kernel gives a name its rights by its first bytes where it can, without matching it all. */
static void check_shortcuts(const struct u32_array *words, const char *path)
{
	const struct table table = table_open(words);
	struct cursor cursor = find_filesystem(&table, 1)->root;

	for (const char *name = path + 1; name[-1] && *name; name += strcspn(name, "/") + 1) {
		const uint32_t length = (uint32_t)strcspn(name, "/");
		struct cursor quick = cursor;

		require(match_name(&table, &cursor, name, length) == 0);
		for (uint32_t right = 1; right < NEED_REMOVAL; right *= 2)
			require(right == RIGHT_WAYPOINT ||
				!has_plain_initial(&quick, (uint8_t)*name, right) ||
				!(right & ((cursor.as_folder ^ quick.as_folder) |
					   (cursor.as_file ^ quick.as_folder))));
		require(!match_prefix(&table, &quick, (const uint8_t *)name, length) ||
			(cursor.as_folder == quick.as_folder &&
			 !((cursor.as_file ^ quick.as_file) & ~RIGHT_WAYPOINT)));
	}
}

static void try_table(const struct trial *trial, enum row_kind rows)
{
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	struct error error;
	const int result = table_add_stage(&table, ONE_LAYER(&trial->policy), &trial->mounts,
					   (struct stage_options){ .rows = rows }, &error);

	require(result == 0 || result == -E2BIG);
	FOR_EACH(question, &trial->questions) {
		AUTO_FREE char *path = xstrdup(*question);

		for (char *slash; result == 0 && (slash = strrchr(path, '/')); *slash = '\0')
			if (names_fit(path)) {
				compare(trial, &table, path);
				check_shortcuts(&table, path);
			}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	struct trial trial = { 0 };

	mount_at(&trial, "/");
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (*line)
			read_line(&trial, line);
	try_table(&trial, ROWS_SPARSE);
	try_table(&trial, ROWS_DENSE);
	policy_done(&trial.policy);
	mounts_done(&trial.mounts);
	strlist_done(&trial.questions);
	return 0;
}
