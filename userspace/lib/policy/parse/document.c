#include "policy/parse/document.h"

#include <assert.h>
#include <string.h>

#include "base/strmap.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/syntax.h"

/* No text without aliases comes to this much, not even UTF-16 that grows as UTF-8. */
#define MOST_WEIGHT (4 * (size_t)LIMIT_POLICY_BYTES)

struct builder {
	struct document *document;
	struct error *error;
	struct strmap anchors;
	struct {
		struct node *node;
		char *anchor;
	} open[LIMIT_POLICY_NESTING];
	size_t depth, weight;
};

#define refuse(builder, ...) fail_at((builder)->error, (builder)->document, __VA_ARGS__)

static int refuse_depth(struct builder *builder, const struct node *place)
{
	return refuse(builder, place, "nested more than %d deep; a policy needs only a few levels",
		      LIMIT_POLICY_NESTING);
}

static int attach(struct builder *builder, struct node *node, const struct node *place)
{
	if (!builder->depth) {
		builder->document->root = node;
		return 0;
	}
	struct node *parent = builder->open[builder->depth - 1].node;

	if (parent->type == NODE_MAP && parent->children.count % 2 == 0 && node->type != NODE_TEXT)
		return refuse(builder, place,
			      "YAML reads this as a key; put a value with brackets in quotes, "
			      "like \"[2001:db8::1]:443\"");
	ARRAY_PUSH(&parent->children, node);
	parent->weight += node->weight;
	if (parent->height <= node->height)
		parent->height = node->height + 1;
	return 0;
}

static int add_node(struct builder *builder, const struct node *model, const yaml_char_t *tag,
		    struct node **ret)
{
	if (tag && !text_equal((const char *)tag, YAML_STR_TAG))
		return refuse(builder, model,
			      "YAML reads a leading ! as a tag; put the value in quotes, or use "
			      "`except` to leave something out of a rule");
	*ret = xcalloc(1, sizeof(**ret));
	**ret = *model;
	(*ret)->weight = 1;
	builder->weight++;
	ARRAY_PUSH(&builder->document->nodes, *ret);
	return 0;
}

static int add_text(struct builder *builder, const yaml_event_t *event, const struct node *place)
{
	const char *text = (const char *)event->data.scalar.value;
	const yaml_scalar_style_t style = event->data.scalar.style;
	struct node *node;

	if (strlen(text) != event->data.scalar.length)
		return refuse(builder, place, "a value cannot hold a NUL byte; remove it");
	const int result = add_node(builder, place, event->data.scalar.tag, &node);
	if (result < 0)
		return result;
	node->text = xstrdup(text);
	node->unquoted = style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag;
	node->spans_lines = event->start_mark.line != event->end_mark.line &&
			    (node->unquoted || style >= YAML_LITERAL_SCALAR_STYLE);
	node->weight += event->data.scalar.length;
	builder->weight += event->data.scalar.length;
	if (event->data.scalar.anchor)
		*strmap_slot(&builder->anchors, (const char *)event->data.scalar.anchor) = node;
	return attach(builder, node, place);
}

static int add_alias(struct builder *builder, const char *name, const struct node *place)
{
	struct node *node = strmap_get(&builder->anchors, name);

	if (!node)
		return refuse(builder, place,
			      "YAML reads a leading * as an alias; put it in quotes: \"*%.200s\"",
			      name);
	builder->weight += node->weight;
	if (builder->weight > MOST_WEIGHT)
		return refuse(builder, place,
			      "aliases expand the policy past %zu bytes; use fewer of them",
			      MOST_WEIGHT);
	if (builder->depth + node->height > LIMIT_POLICY_NESTING)
		return refuse_depth(builder, place);
	return attach(builder, node, place);
}

static int open_collection(struct builder *builder, const struct node *model,
			   const yaml_char_t *anchor, const yaml_char_t *tag)
{
	if (builder->depth == LIMIT_POLICY_NESTING)
		return refuse_depth(builder, model);
	const int result = add_node(builder, model, tag, &builder->open[builder->depth].node);
	if (result == 0)
		builder->open[builder->depth++].anchor =
			anchor ? xstrdup((const char *)anchor) : NULL;
	return result;
}

static int check_keys(struct builder *builder, const struct node *map)
{
	AUTO_STRMAP struct strmap seen = { 0 };

	for (size_t i = 0; i < map->children.count; i += 2) {
		struct node *key = map->children.items[i];
		void **first = strmap_slot(&seen, key->text);

		if (*first)
			return refuse(builder, key,
				      "the key `%.200s` is repeated; merge it with the one on "
				      "line %zu",
				      key->text, ((const struct node *)*first)->line);
		*first = key;
	}
	return 0;
}

/* The anchor counts only from here on, so that nothing can contain itself. */
static int close_collection(struct builder *builder)
{
	assert(builder->depth > 0);
	struct node *node = builder->open[--builder->depth].node;
	AUTO_FREE char *anchor = builder->open[builder->depth].anchor;

	if (anchor)
		*strmap_slot(&builder->anchors, anchor) = node;
	const int result = node->type == NODE_MAP ? check_keys(builder, node) : 0;
	return result ?: attach(builder, node, node);
}

static int handle(struct builder *builder, const yaml_event_t *event)
{
	struct node place = { .line = event->start_mark.line + 1,
			      .column = event->start_mark.column + 1 };

	switch (event->type) {
	case YAML_DOCUMENT_START_EVENT:
		if (builder->document->root)
			return refuse(builder, &place,
				      "a second document starts here; remove the --- or move what "
				      "follows to a file of its own");
		return 0;
	case YAML_SCALAR_EVENT:
		return add_text(builder, event, &place);
	case YAML_ALIAS_EVENT:
		return add_alias(builder, (const char *)event->data.alias.anchor, &place);
	case YAML_SEQUENCE_START_EVENT:
		place.type = NODE_LIST;
		return open_collection(builder, &place, event->data.sequence_start.anchor,
				       event->data.sequence_start.tag);
	case YAML_MAPPING_START_EVENT:
		place.type = NODE_MAP;
		return open_collection(builder, &place, event->data.mapping_start.anchor,
				       event->data.mapping_start.tag);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		return close_collection(builder);
	default:
		return 0;
	}
}

/* libyaml skips a byte order mark only when it is left to find the encoding itself. */
static void set_input(yaml_parser_t *parser, const struct buffer *bytes)
{
	const char *text = buffer_text(bytes);

	if (bytes->length >= 2 && (!text[0] || !text[1]))
		yaml_parser_set_encoding(parser, syntax_encoding(bytes));
	yaml_parser_set_input_string(parser, (const unsigned char *)text, bytes->length);
}

int document_parse(const char *path, const struct buffer *bytes, struct document *document,
		   struct error *error)
{
	struct builder builder = { .document = document, .error = error };
	yaml_parser_t parser;
	int result = 0;

	document->path = path;
	if (!yaml_parser_initialize(&parser))
		return fail(error, -ENOMEM, "%s: out of memory", path);
	set_input(&parser, bytes);
	for (bool ended = false; !ended && result == 0;) {
		yaml_event_t event;

		if (!yaml_parser_parse(&parser, &event)) {
			result = syntax_error(document, bytes, &parser, error);
			break;
		}
		ended = event.type == YAML_STREAM_END_EVENT;
		result = handle(&builder, &event);
		yaml_event_delete(&event);
	}
	while (builder.depth)
		free(builder.open[--builder.depth].anchor);
	strmap_done(&builder.anchors);
	yaml_parser_delete(&parser);
	return result;
}

void document_done(struct document *document)
{
	FOR_EACH(node, &document->nodes) {
		free((*node)->text);
		free((*node)->children.items);
		free(*node);
	}
	free(document->nodes.items);
	*document = (struct document){ 0 };
}
