/* `network.allow`, `network.deny`, `secrets` and `code_host`. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/expand.h"
#include "policy/parse/sections.h"
#include "rules/destination.h"

static int parse_private(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_boolean(parser, key, value, &parser->entry->host.may_be_private);
}

static int add_pattern(struct parser *parser, const struct key *key, const struct node *value,
		       struct strlist *list)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (list->count == LIMIT_REQUEST_PATTERNS)
		return refuse(parser, value, "more than %d `%s` in one rule; merge some",
			      LIMIT_REQUEST_PATTERNS, key->name);
	strlist_add(list, value->text);
	return 0;
}

static int parse_method(struct parser *parser, const struct key *key, const struct node *value)
{
	struct strlist *methods = &parser->entry->host.methods;
	const int result = add_pattern(parser, key, value, methods);

	if (result < 0)
		return result;
	char *method = methods->items[methods->count - 1];
	for (char *next = method; *next; next++)
		*next = (char)toupper((unsigned char)*next);
	return http_method_is_valid(method)
		       ? 0
		       : refuse(parser, value,
				"\"%.200s\" is not an HTTP method; write one like GET, or leave "
				"`methods` out for all",
				value->text);
}

static int parse_url_path(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_pattern(parser, key, value, &parser->entry->host.paths);

	if (result == 0 && !http_path_pattern_is_valid(value->text))
		return refuse(parser, value,
			      "\"%.200s\" cannot match a request's path; write it like "
			      "\"/acme/**\", with no query, space, backslash, //, . or ..",
			      value->text);
	return result;
}

static int parse_ref(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_pattern(parser, key, value, &parser->entry->host.push);

	if (result == 0 && !ref_pattern_is_valid(value->text))
		return refuse(parser, value,
			      "\"%.200s\" is not a full ref; write it like \"refs/heads/agent/*\"",
			      value->text);
	return result;
}

/* An empty list could be meant as none or as all. */
static int parse_filled_list(struct parser *parser, const struct key *key, const struct node *value)
{
	if (node_is_missing(value) || (value->type == NODE_LIST && !value->children.count))
		return refuse(parser, value, "`%s` is empty; fill it in, or remove it", key->name);
	return parse_list(parser, key, value);
}

static int parse_push(struct parser *parser, const struct key *key, const struct node *value)
{
	parser->entry->host.limits_push = true;
	return parse_list(parser, key, value);
}

static int parse_mutation(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_pattern(parser, key, value, &parser->entry->host.mutations);

	if (result == 0 && !mutation_name_is_valid(value->text))
		return refuse(parser, value,
			      "\"%.200s\" is no mutation's name; write one like createPullRequest",
			      value->text);
	return result;
}

static int parse_mutations(struct parser *parser, const struct key *key, const struct node *value)
{
	parser->entry->host.limits_mutations = true;
	return parse_list(parser, key, value);
}

static const struct key allow_keys[] = {
	{ .name = "host", .parse = already_read },
	{ .name = "private", .parse = parse_private },
	{ .name = "methods", .parse = parse_filled_list, .item = parse_method },
	{ .name = "paths", .parse = parse_filled_list, .item = parse_url_path },
	{ .name = "push", .parse = parse_push, .item = parse_ref },
	{ .name = "mutations", .parse = parse_mutations, .item = parse_mutation },
	{ .name = "reason", .parse = parse_reason },
	{ 0 },
};

static const struct key deny_keys[] = {
	{ .name = "host", .parse = already_read },
	{ .name = "reason", .parse = parse_reason },
	{ 0 },
};

static int parse_details(struct parser *parser, const struct key *key, const struct node *value,
			 const struct destination *destination)
{
	const struct key mapping = { .name = "a rule",
				     .keys = key->list == LIST_DENY ? deny_keys : allow_keys };
	const int result = parse_mapping(parser, &mapping, value);

	if (result == 0 && parser->entry->host.limits_mutations && !parser->entry->host.paths.count)
		return refuse(parser, value, "`mutations` needs `paths`, such as [/graphql]");
	if (result == 0 && !destination->name[0] && host_rule_limits_requests(&parser->entry->host))
		return refuse(parser, value,
			      "`methods`, `paths` and `push` need a host name, not an address");
	return result;
}

int parse_destination(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct node *host = node_member(value, "host") ?: value;
	struct destination destination = { 0 };

	if (host->type != NODE_TEXT)
		return refuse(parser, host,
			      "YAML does not read this as one destination; write it without "
			      "spaces, IPv6 in quotes like \"[2001:db8::1]:443\", and a longer "
			      "rule as {host: NAME, ...}");
	int result = add_entry(parser, key, host);
	if (result == 0 && !(key->list == LIST_ALLOW && text_equal(host->text, SSH_REMOTES)))
		result = blame_node(parser, host,
				    destination_parse(host->text, &destination, parser->error));
	return result < 0 || host == value ? result
					   : parse_details(parser, key, value, &destination);
}

static int parse_secret_host(struct parser *parser, const struct key *key, const struct node *value)
{
	struct destination destination = { 0 };
	const int result =
		add_pattern(parser, key, value, &parser->entry->hosts)
			?: blame_node(parser, value,
				      destination_parse(value->text, &destination, parser->error));

	if (result == 0 && (!destination.name[0] || text_equal(destination.name, "*")))
		return refuse(parser, value,
			      "a secret goes only to a server whose name is verified; write a host "
			      "name, like code.example.org");
	return result;
}

static const struct key secret_keys[] = {
	{ .name = "env", .parse = already_read },
	{ .name = "hosts", .parse = parse_filled_list, .item = parse_secret_host },
	{ 0 },
};

int parse_secret(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct node *env = node_member(value, "env");

	if (text_equal(value->text, "claude-login") || text_equal(value->text, "codex-login"))
		return add_entry(parser, key, value);
	if (!env || !node_member(value, "hosts"))
		return refuse(parser, value,
			      "a secret needs `env` and `hosts`; write {env: NAME, hosts: [HOST]}");
	const int result = add_entry(parser, key, env);
	/* The text is not repeated, since it may be the value by mistake. */
	if (result == 0 && strpbrk(env->text, "=$/\\ *?"))
		return refuse(parser, env,
			      "`env` takes a variable's name alone, like GITHUB_TOKEN");
	return result
		       ?: parse_mapping(parser, &(struct key){ "a secret", .keys = secret_keys },
					value);
}

int parse_code_host_right(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_entry(parser, key, value);

	if (result == 0 && !text_equal(value->text, "read") && !text_equal(value->text, "push") &&
	    !text_equal(value->text, "pull-requests"))
		return refuse(parser, value,
			      "`code_host` takes read, push and pull-requests, not \"%.200s\"",
			      value->text);
	return result;
}
