/* Reads a bundle's text, and checks all of it that does not depend on the user. */
#include <string.h>

#include "base/text.h"
#include "bundle/bundle.h"
#include "ceiling/excerpt.h"
#include "ceiling/public_key.h"
#include "ceiling/require.h"
#include "ceiling/resolve.h"
#include "ceiling/source.h"
#include "eventlog/event.h"

/* The largest whole number that every JSON reader keeps exact. */
#define LARGEST_SERIAL ((1LL << 53) - 1)

struct bundle_parser {
	struct parser parser;  /* first, so that the one leads to the other */
	json_t *bundle, *part; /* the part being read: the bundle or its trial */
	struct strlist required, *warnings;
	size_t policy_bytes;
};

static struct bundle_parser *self_of(struct parser *parser)
{
	return (struct bundle_parser *)parser;
}

static int parse_number(struct parser *parser, const struct key *key, const struct node *value,
			long long least, long long most)
{
	const char *text = value->type == NODE_TEXT ? value->text : "";
	const long long number = strtoll(text, NULL, 10);

	if (!*text || text[strspn(text, "0123456789")] || number < least || number > most)
		return refuse(parser, value, "write `%s` as a whole number from %lld to %lld",
			      key->name, least, most);
	return json_object_set_new(self_of(parser)->part, key->name, json_integer(number));
}

static int parse_percent(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_number(parser, key, value, 0, 100);
}

static int skip(UNUSED struct parser *parser, UNUSED const struct key *key,
		UNUSED const struct node *value)
{
	return 0;
}

static int parse_ceiling(struct parser *parser, const struct key *key, const struct node *value)
{
	struct bundle_parser *self = self_of(parser);
	const bool trial = self->part != self->bundle;
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	const int result = ceiling_node_parse(parser->document, value, trial, &file, parser->error);

	if (result < 0)
		return result;
	AUTO_FREE char *name = xasprintf("bundle %lld", json_get_integer(self->bundle, "serial"));
	AUTO_FREE char *text = excerpt_of(value, 1);
	json_t *source = ceiling_source(name, text, trial);
	json_object_set_new(self->part, key->name, source);
	return blame_node(parser, value, ceiling_check(source, self->warnings, parser->error));
}

static int parse_program(struct parser *parser, const struct key *key, const struct node *value)
{
	return require_parse_entry(parser, key, value, &self_of(parser)->required);
}

static int parse_require(struct parser *parser, const struct key *key, const struct node *value)
{
	struct bundle_parser *self = self_of(parser);
	AUTO_POLICY struct policy rules = { 0 };
	AUTO_U32_ARRAY struct u32_array table = { 0 };
	int result = parse_list(parser, key, value);

	if (result == 0)
		result = blame_node(parser, value,
				    require_add_rules(&rules, &self->required, false, parser->error)
					    ?: require_compile(&rules, &(struct mounts){ 0 },
							       &table, parser->error));
	json_object_set_new(self->part, key->name, json_from_strlist(&self->required));
	strlist_done(&self->required);
	return result;
}

/* A file beside the bundle would not be there on the machines. */
static int check_parents(const struct policy_file *file, struct error *error)
{
	FOR_EACH(entry, &file->lists[LIST_EXTENDS])
		if (!bundle_name_is_valid(entry->source.text))
			return fail(error, -EINVAL,
				    "%s: a policy in a bundle extends others only by name; put "
				    "that file in the bundle",
				    entry->source.origin);
	return 0;
}

static int parse_policy(struct parser *parser, const struct node *name, const struct node *value,
			json_t *policies)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };

	if (!bundle_name_is_valid(name->text))
		return refuse(parser, name,
			      "\"%.200s\" cannot name a policy; use up to %d letters, digits, - "
			      "and _",
			      name->text, LIMIT_NAME_BYTES);
	const int result = policy_node_parse(parser->document, value, &file, parser->error)
				   ?: check_parents(&file, parser->error);
	if (result < 0)
		return result;
	AUTO_FREE char *text = excerpt_of(value, value->line);
	self_of(parser)->policy_bytes += strlen(text);
	if (strlen(text) > LIMIT_POLICY_BYTES ||
	    self_of(parser)->policy_bytes > 4 * (size_t)LIMIT_BUNDLE_BYTES)
		return refuse(parser, name,
			      "written out, the policies are too large; use `extends`");
	return json_object_set_new(policies, name->text, json_from_bytes(text));
}

static int parse_policies(struct parser *parser, const struct key *key, const struct node *value)
{
	json_t *policies = json_object();
	int result = 0;

	json_object_set_new(self_of(parser)->bundle, key->name, policies);
	if (value->type != NODE_MAP && !node_is_missing(value))
		return refuse(parser, value, "`policies` takes names; write {NAME: POLICY}");
	if (value->children.count / 2 > LIMIT_BUNDLE_POLICIES)
		return refuse(parser, value, "more than %d policies; merge some",
			      LIMIT_BUNDLE_POLICIES);
	for (size_t i = 0; result == 0 && i < value->children.count; i += 2)
		result = parse_policy(parser, value->children.items[i],
				      value->children.items[i + 1], policies);
	return result;
}

/* A day alone means its end. */
static int parse_expires(struct parser *parser, const struct key *key, const struct node *value)
{
	const char *given = value->type == NODE_TEXT ? value->text : "";
	AUTO_FREE char *text = xasprintf("%s%s", given, strchr(given, 'T') ? "" : "T23:59:59Z");
	char normal[TIME_TEXT_BYTES];
	struct tm parts = { 0 };
	const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%SZ", &parts);

	time_format(&(struct timespec){ timegm(&parts), 0 }, normal);
	if (!rest || *rest || strncmp(text, normal, strlen(text) - 1) != 0)
		return refuse(parser, value,
			      "write `expires` as a day such as 2027-03-31, or as a time in UTC "
			      "such as 2027-03-31T12:00:00Z");
	return json_object_set_new(self_of(parser)->bundle, key->name, json_string(normal));
}

static int parse_keys(struct parser *parser, const struct key *key, const struct node *value)
{
	json_t *keys = json_array();

	json_object_set_new(self_of(parser)->bundle, key->name, keys);
	RETURN_ON_ERROR(parse_list(parser, key, value));
	return json_array_size(keys)
		       ? 0
		       : refuse(parser, value,
				"no key could sign a later bundle; list one, or leave `keys` out");
}

static int parse_key(struct parser *parser, const struct key *key, const struct node *value)
{
	return public_key_parse(parser, key, value,
				json_object_get(self_of(parser)->bundle, "keys"));
}

static const struct key trial_keys[] = {
	{ .name = "percent", .parse = parse_percent },
	{ .name = "ceiling", .parse = parse_ceiling },
	{ .name = "require", .parse = parse_require, .item = parse_program },
	{ 0 },
};

static int parse_trial(struct parser *parser, const struct key *key, const struct node *value)
{
	struct bundle_parser *self = self_of(parser);

	if (node_member(value, "policies"))
		return refuse(parser, node_member(value, "policies"),
			      "named policies cannot be on trial; publish them under new names");
	json_object_set_new(self->bundle, key->name, self->part = json_object());
	const int result = parse_mapping(parser, key, value);
	self->part = self->bundle;
	if (result == 0 && !node_member(value, "percent"))
		return refuse(parser, value,
			      "a trial needs its share of the machines; add `percent: 10`");
	return result;
}

static const struct key keys[] = {
	{ .name = "version", .parse = skip },
	{ .name = "serial", .parse = skip },
	{ .name = "ceiling", .parse = parse_ceiling },
	{ .name = "require", .parse = parse_require, .item = parse_program },
	{ .name = "expires", .parse = parse_expires },
	{ .name = "keys", .parse = parse_keys, .item = parse_key },
	{ .name = "policies", .parse = parse_policies },
	{ .name = "trial", .parse = parse_trial, .keys = trial_keys },
	{ 0 },
};

int bundle_parse(const char *name, const char *text, json_t **ret, struct strlist *warnings,
		 struct error *error)
{
	AUTO_DOCUMENT struct document document = { 0 };
	json_auto_t *bundle = json_object();
	struct bundle_parser self = { { .document = &document, .top = keys, .error = error },
				      bundle,
				      bundle,
				      .warnings = warnings };
	int result = document_parse(
		name, &(struct buffer){ .data = (char *)text, .length = strlen(text) }, &document,
		error);

	if (result < 0)
		return result;
	const struct node *version = document.root ? node_member(document.root, "version") : NULL;
	const struct node *serial = document.root ? node_member(document.root, "serial") : NULL;
	if (version && !text_equal(version->text, "1"))
		return refuse(&self.parser, version,
			      "this cgfence reads only `version: 1`; write that, or upgrade");
	if (!version || !serial)
		return fail(
			error, -EINVAL,
			"%s:1:1: a bundle needs `version: 1` and a `serial` above the last one's",
			name);
	result = parse_number(&self.parser, &(struct key){ .name = "serial" }, serial, 1,
			      LARGEST_SERIAL)
			 ?: parse_mapping(&self.parser, &(struct key){ "a bundle", .keys = keys },
					  document.root);
	if (result < 0)
		return result;
	if (json_object_get(bundle, "trial") && !json_object_get(bundle, "ceiling") &&
	    !json_object_get(bundle, "require"))
		strlist_add(warnings,
			    "it has only a trial, and replaces whatever the last bundle enforced; "
			    "repeat that bundle's `ceiling` and `require` to keep them");
	if (bundle_has_expired(bundle))
		strlist_add(warnings, "it has expired already; move `expires` on");
	*ret = TAKE(bundle);
	return 0;
}
