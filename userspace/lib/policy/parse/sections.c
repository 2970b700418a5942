/* `exec`, `limits`, `env.from`, `quiet` and `args`. */
#include "policy/parse/sections.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/expand.h"

static int parse_program(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = parse_path_rule(parser, key, value);

	if (result < 0)
		return result;
	const char *text = parser->entry->source.text;
	if (text_is_relative(text) && !strchr(text, '/') && !text_equal(text, "."))
		return refuse(
			parser, value,
			"programs are not looked up on PATH; write /usr/bin/%.200s, "
			"\"/**/%.200s\" for any of that name, or ./%.200s for the workspace's",
			text, text, text);
	return 0;
}

static int parse_allowed_programs(struct parser *parser, const struct key *key,
				  const struct node *value)
{
	parser->file->lists_programs = true;
	return parse_list(parser, key, value);
}

const struct key exec_keys[] = {
	{ .name = "allow",
	  .parse = parse_allowed_programs,
	  .item = parse_program,
	  .kind = RULE_EXEC_ALLOW },
	{ .name = "deny", .parse = parse_list, .item = parse_program, .kind = RULE_EXEC_DENY },
	{ 0 },
};

/* A plain decimal, or 0. `ret_rest` is what follows it and any spaces. */
static double leading_number(const char *text, const char **ret_rest)
{
	AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789."));
	char *end;
	const double number = strtod(digits, &end);

	text += end - digits;
	*ret_rest = text + strspn(text, " ");
	return number;
}

double size_from_text(const char *text)
{
	static const char units[] = "KMGT";
	const char *rest;
	const double number = leading_number(text, &rest);
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

	if (unit)
		rest += 1 + (rest[1] == 'i');
	if (*rest && strcasecmp(rest, "B") != 0)
		return 0;
	return number * (double)(1ULL << (unit ? 10 * (unit - units + 1) : 0));
}

static int add_limit(struct parser *parser, const struct key *key, const struct node *value,
		     double amount)
{
	const int result = add_entry(parser, key, value);

	if (result < 0)
		return result;
	free(parser->entry->source.text);
	parser->entry->source.text = xstrdup(key->name);
	parser->entry->amount = (uint64_t)amount;
	return 0;
}

static int parse_memory(struct parser *parser, const struct key *key, const struct node *value)
{
	const double bytes = size_from_text(value->text ?: "");

	if (bytes < 1 << 20 || bytes > LIMIT_MEMORY_BYTES)
		return refuse(parser, value,
			      "write `memory` as a size from 1M to 1024T, such as 512M or 8G");
	return add_limit(parser, key, value, bytes);
}

static int parse_pids(struct parser *parser, const struct key *key, const struct node *value)
{
	const char *rest;
	const double count = leading_number(value->text ?: "", &rest);

	if (count < 1 || count > LIMIT_PIDS || *rest || strchr(value->text ?: "", '.'))
		return refuse(parser, value, "write `pids` as a whole number from 1 to %d",
			      LIMIT_PIDS);
	return add_limit(parser, key, value, count);
}

static int parse_cpus(struct parser *parser, const struct key *key, const struct node *value)
{
	const char *rest;
	const double count = leading_number(value->text ?: "", &rest);

	if (count < 0.01 || count > LIMIT_CPUS || *rest)
		return refuse(parser, value,
			      "write `cpus` as a number from 0.01 to %d, such as 2 or 0.5",
			      LIMIT_CPUS);
	return add_limit(parser, key, value, 100 * count + 0.5);
}

const struct key limits_keys[] = {
	{ .name = "memory", .parse = parse_memory, .list = LIST_LIMITS },
	{ .name = "pids", .parse = parse_pids, .list = LIST_LIMITS },
	{ .name = "cpus", .parse = parse_cpus, .list = LIST_LIMITS },
	{ 0 },
};

int parse_env_file(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_entry(parser, key, value);

	if (result == 0 && (text_path_set(value->text) != SET_NONE || strpbrk(value->text, "*?")))
		return refuse(parser, value,
			      "`from` takes single files, since their order counts; name each");
	return result ?: check_path(parser, value, false);
}

int parse_quiet(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_entry(parser, key, value);

	if (result == 0 && text_path_set(value->text) != SET_NONE &&
	    !text_equal(value->text, TOOL_SECRETS))
		return refuse(parser, value,
			      "`quiet` takes no variable with several values; write the path");
	return result ?: check_path(parser, value, false);
}

int parse_argument(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct variables variables = variables_for_checking("");
	AUTO_FREE char *expanded = NULL;
	const int result = add_entry(parser, key, value);

	return result
		       ?: blame_node(
				  parser, value,
				  expand_value(&variables, value->text, &expanded, parser->error));
}
