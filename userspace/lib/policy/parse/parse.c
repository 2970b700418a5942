#include "policy/parse/parse.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/expand.h"
#include "policy/parse/schema.h"
#include "policy/parse/sections.h"
#include "rules/destination.h"
#include "rules/hosts.h"

static const struct {
	size_t most;
	const char *what;
} list_limits[LIST_COUNT] = {
	[LIST_PATHS] = { LIMIT_PATH_RULES, "path rules" },
	[LIST_ALLOW] = { LIMIT_DESTINATIONS, "destinations" },
	[LIST_DENY] = { LIMIT_DESTINATIONS, "destinations" },
	[LIST_LISTEN] = { LIMIT_DESTINATIONS, "ports to listen on" },
	[LIST_ENV_KEEP] = { LIMIT_ENV_RULES, "variables to keep" },
	[LIST_ENV_DROP] = { LIMIT_ENV_RULES, "variables to drop" },
	[LIST_ENV_SET] = { LIMIT_ENV_RULES, "variables to set" },
	[LIST_ENV_FROM] = { LIMIT_ENV_FILES, "files of variables" },
	[LIST_SECRETS] = { LIMIT_SECRET_HOSTS, "secrets" },
	[LIST_SSH_LOGIN] = { LIMIT_SIGNING_RULES, "logins" },
	[LIST_SSH_SIGN] = { LIMIT_SIGNING_RULES, "namespaces" },
	[LIST_GPG_SIGN] = { LIMIT_SIGNING_RULES, "things to sign" },
	[LIST_LIMITS] = { 3, "limits" },
	[LIST_QUIET] = { LIMIT_QUIET_RULES, "things to keep quiet" },
	[LIST_ARGS] = { LIMIT_ARGS, "arguments" },
	[LIST_CACHES] = { LIMIT_CACHES, "caches" },
	[LIST_CODE_HOST] = { 3, "rights at the code host" },
	[LIST_EXTENDS] = { LIMIT_POLICY_FILES, "policies to extend" },
	[LIST_WITHOUT] = { LIMIT_PATH_RULES, "rules to drop" },
};

int add_entry(struct parser *parser, const struct key *key, const struct node *value)
{
	const enum list list = key->list;
	const enum list twin = list == LIST_ALLOW ? LIST_DENY : LIST_ALLOW;
	const bool shares_limit = list == LIST_ALLOW || list == LIST_DENY;
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (parser->file->lists[list].count +
		    (shares_limit ? parser->file->lists[twin].count : 0) ==
	    list_limits[list].most)
		return refuse(parser, value, "more than %zu %s; merge some into wider ones",
			      list_limits[list].most, list_limits[list].what);
	parser->entry = ARRAY_ADD(&parser->file->lists[list]);
	parser->entry->key = key->name;
	parser->entry->kind = key->kind;
	parser->entry->source.text = xstrdup(value->text);
	parser->entry->source.origin =
		xasprintf("%s:%zu:%zu", parser->document->path, value->line, value->column);
	return 0;
}

int already_read(UNUSED struct parser *parser, UNUSED const struct key *key,
		 UNUSED const struct node *value)
{
	return 0;
}

int parse_boolean(struct parser *parser, const struct key *key, const struct node *value, bool *ret)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	*ret = strcasecmp(value->text, "true") == 0;
	if (!*ret && strcasecmp(value->text, "false") != 0)
		return refuse(parser, value, "`%s` is true or false, not \"%.200s\"", key->name,
			      value->text);
	return 0;
}

int parse_reason(struct parser *parser, const struct key *key, const struct node *value)
{
	if (value->type != NODE_TEXT || strlen(value->text) > LIMIT_REASON_BYTES)
		return refuse(parser, value,
			      "write `%s` as one text of at most %d bytes, in quotes", key->name,
			      LIMIT_REASON_BYTES);
	size_t length = strlen(value->text);
	while (length && value->text[length - 1] == '\n')
		length--;
	if (length)
		parser->entry->source.reason = xstrndup(value->text, length);
	return 0;
}

static int parse_ports(struct parser *parser, const struct key *key, const struct node *value)
{
	struct port_range ports;

	return add_entry(parser, key, value)
		       ?: blame_node(parser, value,
				     port_range_parse(value->text, &ports, parser->error));
}

static int parse_variable(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = add_entry(parser, key, value);

	if (result == 0 && strpbrk(value->text, key->list == LIST_ENV_SET ? "=$/\\ *?" : "=$/\\ "))
		return refuse(parser, value,
			      "\"%.200s\" is not a variable's name; write the name alone, like CI",
			      value->text);
	return result;
}

static int parse_setting(struct parser *parser, const struct key *key, const struct node *name,
			 const struct node *value)
{
	const struct variables variables = variables_for_checking("");
	AUTO_FREE char *expanded = NULL;
	const int result = parse_variable(parser, key, name);

	if (result < 0)
		return result;
	if (value->type != NODE_TEXT || node_is_missing(value) ||
	    (value->unquoted && text_equal(value->text, "~")))
		return refuse(
			parser, value,
			"the value of %.200s is not text; put it in quotes, or write \"\" for "
			"an empty one",
			name->text);
	parser->entry->value = xstrdup(value->text);
	return blame_node(parser, value,
			  expand_value(&variables, value->text, &expanded, parser->error));
}

static int parse_settings(struct parser *parser, const struct key *key, const struct node *value)
{
	int result = 0;

	if (value->type == NODE_TEXT ? !node_is_missing(value)
				     : value->type == NODE_LIST && value->children.count)
		return refuse(parser, value,
			      "`set` takes names with values; write {NAME: \"value\"}");
	for (size_t i = 0; result == 0 && i < value->children.count; i += 2)
		result = parse_setting(parser, key, value->children.items[i],
				       value->children.items[i + 1]);
	return result;
}

static int parse_mode(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (strcasecmp(value->text, "enforce") == 0)
		parser->file->mode = MODE_ENFORCE;
	else if (strcasecmp(value->text, "audit") == 0)
		parser->file->mode = MODE_AUDIT;
	else
		return refuse(parser, value, "unknown mode \"%.200s\"; write enforce or audit",
			      value->text);
	return 0;
}

static int parse_home(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value);

	if (result < 0)
		return result;
	if (strcasecmp(value->text, "real") == 0)
		parser->file->home = HOME_REAL;
	else if (strcasecmp(value->text, "private") == 0)
		parser->file->home = HOME_PRIVATE;
	else
		return refuse(parser, value, "`home` is real or private, not \"%.200s\"",
			      value->text);
	return 0;
}

static int parse_listed(struct parser *parser, const struct key *key, const struct node *value)
{
	const int result = expect_word(parser, key, value) ?: parse_path_rule(parser, key, value);

	if (result < 0)
		return result;
	if (strpbrk(value->text, "*?"))
		return refuse(
			parser, value,
			"`list` takes no wildcard, which would also match files; name each folder");
	parser->entry->only_lists = true;
	strlist_adopt(&parser->entry->except, xasprintf("%s/*", value->text));
	return 0;
}

#define LIST_OF(key_name, item_parser, ...)                                                        \
	{                                                                                          \
		.name = key_name, .parse = parse_list, .item = item_parser, __VA_ARGS__            \
	}

static const struct key files_keys[] = {
	LIST_OF("read", parse_path_rule, .list = LIST_PATHS, .kind = RULE_READ),
	LIST_OF("list", parse_listed, .list = LIST_PATHS, .kind = RULE_READ),
	LIST_OF("write", parse_path_rule, .list = LIST_PATHS, .kind = RULE_WRITE),
	LIST_OF("protect", parse_path_rule, .list = LIST_PATHS, .kind = RULE_PROTECT),
	LIST_OF("deny", parse_path_rule, .list = LIST_PATHS, .kind = RULE_DENY),
	LIST_OF("hide", parse_path_rule, .list = LIST_PATHS, .kind = RULE_HIDE),
	LIST_OF("report", parse_path_rule, .list = LIST_PATHS, .kind = RULE_REPORT),
	{ 0 },
};

static const struct key network_keys[] = {
	LIST_OF("allow", parse_destination, .list = LIST_ALLOW),
	LIST_OF("deny", parse_destination, .list = LIST_DENY),
	LIST_OF("listen", parse_ports, .list = LIST_LISTEN),
	LIST_OF("sockets", parse_path_rule, .list = LIST_PATHS, .kind = RULE_SOCKET),
	{ 0 },
};

static const struct key env_keys[] = {
	LIST_OF("from", parse_env_file, .list = LIST_ENV_FROM),
	LIST_OF("keep", parse_variable, .list = LIST_ENV_KEEP),
	LIST_OF("drop", parse_variable, .list = LIST_ENV_DROP),
	{ .name = "set", .parse = parse_settings, .list = LIST_ENV_SET },
	{ 0 },
};

static const struct key top_keys[] = {
	{ .name = "version", .parse = already_read },
	LIST_OF("extends", add_entry, .list = LIST_EXTENDS),
	LIST_OF("without", add_entry, .list = LIST_WITHOUT),
	{ .name = "mode", .parse = parse_mode },
	{ .name = "home", .parse = parse_home },
	{ .name = "files", .parse = parse_mapping, .keys = files_keys },
	{ .name = "network", .parse = parse_mapping, .keys = network_keys },
	{ .name = "env", .parse = parse_mapping, .keys = env_keys },
	{ .name = "exec", .parse = parse_mapping, .keys = exec_keys },
	LIST_OF("secrets", parse_secret, .list = LIST_SECRETS),
	{ .name = "ssh", .parse = parse_mapping, .keys = ssh_keys },
	{ .name = "gpg", .parse = parse_mapping, .keys = gpg_keys },
	{ .name = "limits", .parse = parse_mapping, .keys = limits_keys },
	LIST_OF("quiet", parse_quiet, .list = LIST_QUIET),
	LIST_OF("code_host", parse_code_host_right, .list = LIST_CODE_HOST),
	LIST_OF("caches", parse_cache, .list = LIST_CACHES),
	LIST_OF("args", parse_argument, .list = LIST_ARGS),
	{ 0 },
};

int policy_node_parse(const struct document *document, const struct node *root,
		      struct policy_file *file, struct error *error)
{
	struct parser parser = {
		.document = document, .top = top_keys, .file = file, .error = error
	};

	if (!root || node_is_missing(root))
		return fail(error, -EINVAL,
			    "%s:%zu:1: the policy is empty; start it with `version: 1`",
			    document->path, root != document->root && root ? root->line : 1);
	/* First, since another version's keys would only look misspelt. */
	const struct node *version = node_member(root, "version");
	if (version && !text_equal(version->text, "1") && !text_equal(version->text, "1.0"))
		return refuse(
			&parser, version,
			"this cgfence reads only `version: 1`; write that, or upgrade cgfence");
	file->states_extends = node_member(root, "extends") != NULL;
	return parse_mapping(&parser, &(struct key){ .name = "a policy", .keys = top_keys }, root);
}

int policy_file_parse(const char *path, const struct buffer *bytes, struct policy_file *file,
		      struct error *error)
{
	AUTO_DOCUMENT struct document document = { 0 };

	return document_parse(path, bytes, &document, error)
		       ?: policy_node_parse(&document, document.root, file, error);
}

void policy_file_done(struct policy_file *file)
{
	for (enum list list = 0; list < LIST_COUNT; list++) {
		FOR_EACH(entry, &file->lists[list]) {
			rule_source_done(&entry->source);
			strlist_done(&entry->except);
			strlist_done(&entry->all_but);
			strlist_done(&entry->when);
			strlist_done(&entry->not_in);
			strlist_done(&entry->groups);
			host_rule_done(&entry->host);
			strlist_done(&entry->hosts);
			free(entry->value);
		}
		free(file->lists[list].items);
	}
	*file = (struct policy_file){ 0 };
}
