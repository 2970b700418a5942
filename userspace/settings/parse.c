#include "settings/parse.h"

#include "base/text.h"
#include "ceiling/require.h"
#include "settings/sections.h"

static int parse_version(struct parser *parser, UNUSED const struct key *key,
			 const struct node *value)
{
	return text_equal(value->text, "1")
		       ? 0
		       : refuse(parser, value,
				"this cgfenced reads only `version: 1`; write that, or upgrade");
}

static int parse_required(struct parser *parser, const struct key *key, const struct node *value)
{
	AUTO_STRLIST struct strlist list = { 0 };

	json_to_strlist(list_member(parser, key->name), &list);
	const int result = require_parse_entry(parser, key, value, &list);
	return result < 0 ? result : store_member(parser, key->name, json_from_strlist(&list));
}

static const struct key keys[] = {
	{ .name = "version", .parse = parse_version },
	{ .name = "require", .parse = parse_list, .item = parse_required },
	{ .name = "bundle", .parse = parse_bundle_settings },
	{ .name = "upstream_proxy", .parse = parse_upstream_proxy },
	{ .name = "no_proxy", .parse = parse_list, .item = parse_proxy_exemption },
	{ .name = "ca_file", .parse = parse_public_file },
	{ .name = "address_grace", .parse = parse_seconds },
	{ .name = "log", .parse = parse_log_settings },
	{ .name = "sinks", .parse = parse_list, .item = parse_sink_settings },
	{ .name = "heartbeat", .parse = parse_seconds },
	{ .name = "metrics", .parse = parse_metrics_settings },
	{ 0 },
};

static int join_pieces(const json_t *value, struct buffer *into)
{
	AUTO_STRLIST struct strlist pieces = { 0 };
	const int result = json_to_strlist(value, &pieces);

	FOR_EACH(piece, &pieces) {
		if (piece != pieces.items)
			buffer_add_byte(into, '\0');
		buffer_add_text(into, *piece);
	}
	return result;
}

int settings_parse(const json_t *question, json_t *answer, struct error *error)
{
	AUTO_FREE char *path = json_to_bytes(json_object_get(question, "path"));
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_DOCUMENT struct document document = { 0 };
	struct settings_parser reader = { { .document = &document, .top = keys, .error = error },
					  answer };

	if (!path || join_pieces(json_object_get(question, "text"), &text) < 0)
		return fail(error, -EINVAL, "cgfence-settings was given no file");
	int result = document_parse(path, &text, &document, error);
	if (result < 0 || !document.root)
		return result;
	const struct node *version = node_member(document.root, "version");
	if (version)
		result = parse_version(&reader.parser, keys, version);
	if (result < 0)
		return result;
	return parse_mapping(&reader.parser, &(struct key){ "this file", .keys = keys },
			     document.root);
}
