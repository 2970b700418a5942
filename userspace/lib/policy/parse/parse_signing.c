/* `ssh` and `gpg`. */
#include "base/text.h"
#include "policy/parse/expand.h"
#include "policy/parse/sections.h"
#include "rules/signing.h"

static int parse_use(struct parser *parser, const struct key *key, const struct node *value)
{
	const enum key_use use = (enum key_use)(key->list - LIST_SSH_LOGIN);
	AUTO(signing_rule_done) struct signing_rule rule = { 0 };
	const int result = add_entry(parser, key, value);

	if (result < 0)
		return result;
	parser->entry->use = use;
	if (use == USE_SSH_LOGIN && text_equal(value->text, SSH_REMOTES))
		return 0;
	return blame_node(parser, value,
			  signing_rule_parse(use, value->text, &rule, parser->error));
}

static const struct key login_keys[] = {
	{ .name = "host", .parse = already_read },
	{ .name = "group", .parse = parse_list, .item = parse_group },
	{ 0 },
};

static int parse_login(struct parser *parser, const struct key *key, const struct node *value)
{
	const struct node *host = node_member(value, "host");
	const int result = parse_use(parser, key, host ?: value);

	if (result < 0 || !host)
		return result;
	return parse_mapping(parser, &(struct key){ "a login", .keys = login_keys }, value);
}

const struct key ssh_keys[] = {
	{ .name = "login", .parse = parse_list, .item = parse_login, .list = LIST_SSH_LOGIN },
	{ .name = "sign", .parse = parse_list, .item = parse_use, .list = LIST_SSH_SIGN },
	{ 0 },
};

const struct key gpg_keys[] = {
	{ .name = "sign", .parse = parse_list, .item = parse_use, .list = LIST_GPG_SIGN },
	{ 0 },
};
