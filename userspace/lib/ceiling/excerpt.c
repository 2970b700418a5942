#include "ceiling/excerpt.h"

#include "policy/parse/schema.h"

struct writer {
	struct buffer text;
	size_t line, line_start;
};

/* An alias refers to a place that has passed, and is written out where the text has got to. */
static void move_to(struct writer *writer, const struct node *node)
{
	for (; writer->line < node->line; writer->line++) {
		buffer_add_byte(&writer->text, '\n');
		writer->line_start = writer->text.length;
	}
	while (writer->line == node->line &&
	       writer->text.length - writer->line_start + 1 < node->column)
		buffer_add_byte(&writer->text, ' ');
}

/* libyaml has checked that the text is UTF-8. */
static void add_quoted(struct buffer *out, const unsigned char *text)
{
	buffer_add_byte(out, '"');
	while (*text) {
		const int more = (*text >= 0xc0) + (*text >= 0xe0) + (*text >= 0xf0);
		unsigned int point = *text++ & (more ? 0x3f >> more : 0xff);

		for (int i = 0; i < more && *text; i++)
			point = point << 6 | (*text++ & 0x3f);
		if (point == '"' || point == '\\')
			buffer_printf(out, "\\%c", point);
		else if (point >= ' ' && point <= '~')
			buffer_add_byte(out, (char)point);
		else
			buffer_printf(out, "\\U%08X", point);
	}
	buffer_add_byte(out, '"');
}

static void add_node(struct writer *writer, const struct node *node)
{
	const bool is_map = node->type == NODE_MAP;

	if (node->type == NODE_TEXT) {
		move_to(writer, node);
		if (node_is_missing(node))
			buffer_add_text(&writer->text, "null");
		else
			add_quoted(&writer->text, (const unsigned char *)node->text);
		return;
	}
	buffer_add_byte(&writer->text, is_map ? '{' : '[');
	for (size_t i = 0; i < node->children.count; i++) {
		if (i)
			buffer_add_text(&writer->text, is_map && i % 2 ? ": " : ",");
		add_node(writer, node->children.items[i]);
	}
	buffer_add_byte(&writer->text, is_map ? '}' : ']');
}

char *excerpt_of(const struct node *node, size_t first_line)
{
	struct writer writer = { .line = first_line };

	add_node(&writer, node);
	buffer_add_byte(&writer.text, '\n');
	return buffer_take(&writer.text);
}
