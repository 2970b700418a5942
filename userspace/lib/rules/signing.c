#include "rules/signing.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "rules/destination.h"
#include "rules/json_reader.h"

static const char *const use_names[KEY_USE_COUNT] = {
	[USE_SSH_LOGIN] = "ssh.login",
	[USE_SSH_SIGN] = "ssh.sign",
	[USE_GPG_SIGN] = "gpg.sign",
};

const char *key_use_name(enum key_use use)
{
	return use_names[use];
}

enum key_use key_use_named(const char *name)
{
	enum key_use use = 0;

	while (use < KEY_USE_COUNT && !text_equal(name, use_names[use]))
		use++;
	return use;
}

bool ssh_word_is_plain(const char *word)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("._-:@+", *at))
			return false;
	return *word && *word != '-' && strlen(word) <= LIMIT_SIGNING_NAME_BYTES;
}

static bool is_namespace(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!isgraph((unsigned char)*at) || *at == '*')
			return text_equal(name, "*");
	return *name && strlen(name) <= LIMIT_SIGNING_NAME_BYTES;
}

static bool is_git_object(const char *name)
{
	return text_equal(name, "commit") || text_equal(name, "tag") || text_equal(name, "push");
}

static int parse_login(const char *text, struct signing_rule *ret, struct error *error)
{
	const char *at = strrchr(text, '@');
	struct destination host;

	ret->user = at ? xstrndup(text, (size_t)(at - text)) : NULL;
	if (ret->user && !ssh_word_is_plain(ret->user))
		return fail(error, -EINVAL,
			    "\"%.200s\" is not a login; write it like git.example.org or "
			    "git@git.example.org:2222",
			    text);
	const int result = destination_parse(at ? at + 1 : text, &host, error);
	if (result < 0)
		return result;
	if (host.range_count == 1 && host.ranges[0].prefix != 128)
		return fail(error, -EINVAL,
			    "\"%.200s\" is a range, and known hosts are single; list each", text);
	ret->name = host.name[0]            ? xstrdup(host.name)
		    : host.range_count == 1 ? address_format(host.ranges[0].address)
					    : xstrdup("localhost");
	if (host.names_ports)
		ret->ports = host.ports[0];
	return 0;
}

int signing_rule_parse(enum key_use use, const char *text, struct signing_rule *ret,
		       struct error *error)
{
	*ret = (struct signing_rule){ .use = use, .ports = { 1, UINT16_MAX } };
	if (use == USE_SSH_LOGIN)
		return parse_login(text, ret, error);
	if (use == USE_SSH_SIGN && !is_namespace(text))
		return fail(
			error, -EINVAL,
			"\"%.200s\" is not a namespace; write one word like git, or \"*\" for all",
			text);
	if (use == USE_GPG_SIGN && !is_git_object(text))
		return fail(
			error, -EINVAL,
			"GPG signs only what git makes; write commit, tag or push, not \"%.200s\"",
			text);
	ret->name = xstrdup(text);
	return 0;
}

bool signing_rule_is_valid(const struct signing_rule *rule)
{
	struct address address;

	if (rule->use != USE_SSH_LOGIN)
		return !rule->user && !rule->alias &&
		       (rule->use == USE_SSH_SIGN ? is_namespace : is_git_object)(rule->name);
	return (host_pattern_is_valid(rule->name) || address_from_text(rule->name, &address)) &&
	       (!rule->user || ssh_word_is_plain(rule->user)) &&
	       (!rule->alias || ssh_word_is_plain(rule->alias));
}

char *login_text(const char *user, const char *host, uint16_t port)
{
	struct buffer text = { 0 };

	if (user)
		buffer_printf(&text, "%s@", user);
	buffer_printf(&text, strchr(host, ':') ? "[%s]" : "%s", host);
	if (port)
		buffer_printf(&text, ":%u", port);
	return buffer_take(&text);
}

json_t *signing_rule_to_json(const struct signing_rule *rule)
{
	return json_pack("{ss so s[ii] ss* ss*}", "use", key_use_name(rule->use), "name",
			 json_from_bytes(rule->name), "ports", rule->ports.first, rule->ports.last,
			 "user", rule->user, "alias", rule->alias);
}

static bool read_rule(const json_t *json, struct signing_rule *rule)
{
	struct reader reader = { .object = json };

	rule->use = key_use_named(json_string_value(reader_take(&reader, "use")));
	rule->name = reader_take_text(&reader, "name");
	rule->ports = reader_to_ports(&reader, reader_take(&reader, "ports"));
	rule->user = reader_take_text(&reader, "user");
	rule->alias = reader_take_text(&reader, "alias");
	reader_take_source(&reader, &rule->source);
	return reader_is_done(&reader) && rule->name && rule->use < KEY_USE_COUNT;
}

int signing_rules_from_json(const json_t *json, struct policy *into)
{
	const json_t *list = json_object_get(json, "signing");

	if (list && (!json_is_array(list) || json_array_size(list) > LIMIT_RESOLVED_SIGNING_RULES))
		return -EINVAL;
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read_rule(json_array_get(list, i), ARRAY_ADD(&into->signing)))
			return -EINVAL;
	return 0;
}

bool policy_has_signer(const struct policy *policy)
{
	FOR_EACH(rule, &policy->paths)
		if (rule->source.kind == SOURCE_BUILT_IN &&
		    text_equal(rule->source.text, SIGNER_RULE))
			return true;
	return false;
}

bool policy_lists_use(const struct policy *policy, enum key_use use)
{
	FOR_EACH(rule, &policy->signing)
		if (rule->use == use)
			return true;
	return false;
}
