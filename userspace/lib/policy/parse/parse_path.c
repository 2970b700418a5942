/* One rule of a list of paths. */
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/expand.h"
#include "policy/parse/sections.h"
#include "rules/pattern.h"

int check_path(struct parser *parser, const struct node *value, bool may_be_abstract)
{
	const struct variables variables = variables_for_checking(parser->entry->source.text);
	AUTO_FREE char *pattern = NULL;

	return blame_node(parser, value,
			  (may_be_abstract ? expand_socket : expand_pattern)(
				  &variables, value->text, &pattern, parser->error));
}

static int add_path(struct parser *parser, const struct key *key, const struct node *value,
		    struct strlist *list)
{
	const int result = expect_word(parser, key, value) ?: check_path(parser, value, false);

	if (result == 0)
		strlist_add(list, value->text);
	return result;
}

static int parse_except(struct parser *parser, const struct key *key, const struct node *value)
{
	if (value->type == NODE_TEXT && text_equal(value->text, AGENT_FILES)) {
		strlist_add(&parser->entry->except, AGENT_FILES);
		return 0;
	}
	return add_path(parser, key, value, &parser->entry->except);
}

static int parse_when(struct parser *parser, const struct key *key, const struct node *value)
{
	if (!rule_restricts(parser->entry->kind))
		return refuse(parser, value,
			      "`when` is only for restrictions, since a sandbox could make the "
			      "file that switches a grant on; remove it");
	if (value->type == NODE_TEXT && strpbrk(value->text, "*?"))
		return refuse(parser, value, "`when` takes no wildcards; list each path");
	return add_path(parser, key, value, &parser->entry->when);
}

/* A list within the list counts as its items, so that rules can share one through an alias. */
static int parse_left_out(struct parser *parser, const struct key *key, const struct node *value)
{
	struct entry *entry = parser->entry;
	struct strlist *names = text_equal(key->name, "not_in") ? &entry->not_in : &entry->all_but;

	if (value->type == NODE_LIST)
		return parse_list(parser, key, value);
	const int result = expect_word(parser, key, value);
	if (result < 0)
		return result;
	if (strchr(value->text, '/') || strstr(value->text, "**") || strstr(value->text, "${"))
		return refuse(parser, value,
			      "`%s` takes single names, without variables; use `except` for "
			      "\"%.200s\"",
			      key->name, value->text);
	size_t bytes = strlen(value->text);
	FOR_EACH(name, names)
		bytes += strlen(*name) + 1;
	if (bytes > LIMIT_LEFT_OUT_BYTES)
		return refuse(parser, value,
			      "these names come to more than %d bytes; merge some with wildcards",
			      LIMIT_LEFT_OUT_BYTES);
	strlist_add(names, value->text);
	return 0;
}

static int parse_all_but(struct parser *parser, const struct key *key, const struct node *value)
{
	const char *text = parser->entry->source.text;
	const char *name = basename(text);

	if (!strpbrk(name, "*?") || strstr(name, "**") || strchr(name, '}'))
		return refuse(
			parser, value,
			"`all_but` leaves names out of the path's last wildcard; end the path "
			"with one, as in \"%.200s/*\"",
			text);
	return parse_list(parser, key, value);
}

static int parse_not_in(struct parser *parser, const struct key *key, const struct node *value)
{
	AUTO_FREE char *tidy = path_tidy(parser->entry->source.text);

	if (!strstr(tidy, "/**/") || text_equal(basename(tidy), "**"))
		return refuse(parser, value,
			      "`not_in` names folders that a **/ does not enter, and this path has "
			      "no name after one; use `except`");
	return parse_list(parser, key, value);
}

static int parse_type(struct parser *parser, const struct key *key, const struct node *value)
{
	struct entry *entry = parser->entry;
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (strcasecmp(value->text, "file") == 0)
		entry->files_only = true;
	else if (strcasecmp(value->text, "special") == 0 && entry->kind == RULE_PROTECT)
		entry->kind = RULE_PROTECT_SPECIAL;
	else if (strcasecmp(value->text, "linked") == 0 && entry->kind == RULE_PROTECT)
		entry->kind = RULE_PROTECT_LINKED;
	else if (strcasecmp(value->text, "link") == 0 && entry->kind == RULE_REPORT)
		entry->kind = RULE_REPORT_LINKS;
	else if (strcasecmp(value->text, "git") == 0 && entry->kind == RULE_REPORT)
		entry->kind = RULE_REPORT_GIT;
	else
		return refuse(parser, value,
			      "the type is `file`, or `special` or `linked` in a plain `protect` "
			      "rule, or "
			      "`link` or `git` under `report`; leave it out to match folders too");
	return 0;
}

static int parse_unless_made(struct parser *parser, const struct key *key, const struct node *value)
{
	bool wanted = false;
	const int result = parse_boolean(parser, key, value, &wanted);

	if (result < 0 || !wanted)
		return result;
	if (parser->entry->kind != RULE_PROTECT)
		return refuse(parser, value,
			      "`unless_made` is only for a `protect` rule without `type: special`; "
			      "remove it");
	parser->entry->kind = RULE_PROTECT_UNLESS_MADE;
	return 0;
}

static int parse_unless_committed(struct parser *parser, const struct key *key,
				  const struct node *value)
{
	struct entry *entry = parser->entry;
	const char *text = entry->source.text;
	const int result = parse_boolean(parser, key, value, &entry->unless_committed);

	if (result < 0 || !entry->unless_committed)
		return result;
	if (entry->kind != RULE_DENY)
		return refuse(parser, value,
			      "`unless_committed` is only for a `deny` rule; remove it");
	/* The start of the name is what keeps the search of a large index quick. */
	AUTO_FREE char *tidy = path_tidy(text);
	if (!text_is_relative(text) || strstr(text, "${") || strstr(text, "../") ||
	    strchr("*?", *basename(tidy)))
		return refuse(
			parser, value,
			"`unless_committed` takes a relative path without variables, whose last "
			"name does not start with a wildcard, as in \"**/.env.*\"");
	return 0;
}

int parse_group(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result == 0)
		strlist_add(&parser->entry->groups, value->text);
	return result;
}

static const struct key rule_keys[] = {
	{ .name = "path", .parse = already_read },
	{ .name = "except", .parse = parse_list, .item = parse_except },
	{ .name = "all_but", .parse = parse_all_but, .item = parse_left_out },
	{ .name = "not_in", .parse = parse_not_in, .item = parse_left_out },
	{ .name = "type", .parse = parse_list, .item = parse_type },
	{ .name = "unless_made", .parse = parse_unless_made },
	{ .name = "unless_committed", .parse = parse_unless_committed },
	{ .name = "when", .parse = parse_list, .item = parse_when },
	{ .name = "group", .parse = parse_list, .item = parse_group },
	{ .name = "reason", .parse = parse_reason },
	{ 0 },
};
static const struct key rule_mapping = { .name = "a rule", .keys = rule_keys };

/* A misspelt `path` is better reported as such than as a missing one. */
static int refuse_pathless(struct parser *parser, const struct node *value)
{
	struct key names[COUNT_OF(rule_keys)] = { 0 };

	for (size_t i = 0; rule_keys[i].name; i++)
		names[i] = (struct key){ .name = rule_keys[i].name, .parse = already_read };
	return parse_mapping(parser, &(struct key){ .name = "a rule", .keys = names }, value)
		       ?: refuse(parser, value, "this rule has no path; add `path: PATH`");
}

int parse_path_rule(struct parser *parser, const struct key *key, const struct node *value)
{
	const bool is_socket = key->kind == RULE_SOCKET;
	const bool is_mapping = value->type == NODE_MAP && !is_socket;
	const struct node *path = is_mapping ? node_member(value, "path") : value;

	if (!path)
		return refuse_pathless(parser, value);
	int result = add_entry(parser, key, path) ?: check_path(parser, path, is_socket);
	if (result == 0 && is_mapping)
		result = parse_mapping(parser, &rule_mapping, value);
	if (result < 0)
		return result;
	parser->patterns += parser->entry->except.count || strpbrk(path->text, "*?");
	if (parser->patterns > LIMIT_PATTERN_RULES)
		return refuse(parser, path,
			      "more than %d rules have a wildcard or an `except`; merge some, or "
			      "write plain paths",
			      LIMIT_PATTERN_RULES);
	return 0;
}

void entry_finish_pattern(const struct entry *entry, char **pattern)
{
	pattern_leave_out(pattern, strrchr(*pattern, '/'), &entry->all_but);
	pattern_leave_out(pattern, pattern_first_span(*pattern), &entry->not_in);
}
