#include "cgfence/author/draft.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "policy/parse/parse.h"

#define CHECKED_NAME "item"

static const struct {
	const char *section, *key;
} places[DRAFT_PARTS] = {
	[PART_EXTENDS] = { NULL, "extends" },
	[PART_WITHOUT] = { NULL, "without" },
	[PART_READ] = { "files", "read" },
	[PART_WRITE] = { "files", "write" },
	[PART_PROTECT] = { "files", "protect" },
	[PART_DENY] = { "files", "deny" },
	[PART_ALLOW_HOST] = { "network", "allow" },
	[PART_DENY_HOST] = { "network", "deny" },
	[PART_LISTEN] = { "network", "listen" },
	[PART_SOCKETS] = { "network", "sockets" },
	[PART_KEEP] = { "env", "keep" },
	[PART_DROP] = { "env", "drop" },
	[PART_SET] = { "env", "set" },
	[PART_SECRETS] = { NULL, "secrets" },
	[PART_SSH_LOGIN] = { "ssh", "login" },
};

static bool needs_no_quotes(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("/._~", *at) &&
		    (at == text || *at != '-'))
			return false;
	return *text && !text_equal(text, "~") && strcasecmp(text, "null") != 0;
}

/* The code point at `at`, which is well-formed UTF-8. */
static unsigned int take_character(const unsigned char **at)
{
	unsigned int point = *(*at)++;
	const int more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : point >= 0xc0;

	point &= more ? 0x3fU >> more : 0xffU;
	for (int i = 0; i < more && (**at & 0xc0) == 0x80; i++)
		point = point << 6 | (*(*at)++ & 0x3fU);
	return point;
}

char *yaml_quote(const char *text)
{
	struct buffer out = { 0 };

	if (needs_no_quotes(text))
		return xstrdup(text);
	buffer_add_byte(&out, '"');
	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		const char *start = (const char *)at;
		const unsigned int point = take_character(&at);
		AUTO_FREE char *character = xstrndup(start, (size_t)((const char *)at - start));
		AUTO_FREE char *shown = text_for_terminal(character);

		if (!text_equal(shown, character) || point == 0xfffe || point == 0xffff)
			buffer_printf(&out, point > 0xffff ? "\\U%08x" : "\\u%04x", point);
		else
			buffer_printf(&out, "%s%s", point == '"' || point == '\\' ? "\\" : "",
				      character);
	}
	buffer_add_byte(&out, '"');
	return buffer_take(&out);
}

char *yaml_list(const struct strlist *texts)
{
	AUTO_STRLIST struct strlist quoted = { 0 };

	FOR_EACH(text, texts)
		strlist_adopt(&quoted, yaml_quote(*text));
	AUTO_FREE char *joined = strlist_join(&quoted, ", ");
	return xasprintf("[%s]", joined);
}

static void add_comment(struct buffer *out, const char *lead, const char *comment)
{
	AUTO_FREE char *safe = text_for_terminal(comment);

	buffer_printf(out, "%s#%s%s\n", lead, *safe ? " " : "", safe);
}

/* `section` is the one that the text so far has open. */
static void add_heading(struct buffer *out, enum part part, const char *section)
{
	if (!places[part].section || !text_equal(places[part].section, section))
		buffer_add_text(out, part > PART_WITHOUT ? "\n" : "");
	if (places[part].section && !text_equal(places[part].section, section))
		buffer_printf(out, "%s:\n", places[part].section);
	buffer_printf(out, "%s%s:\n", places[part].section ? "  " : "", places[part].key);
}

static void add_item(struct buffer *out, enum part part, const char *yaml, const char *comment)
{
	buffer_printf(out, "%s%s%s%s", places[part].section ? "    " : "  ",
		      part == PART_SET ? "" : "- ", yaml, comment ? "" : "\n");
	if (comment)
		add_comment(out, " ", comment);
}

static int check_item(enum part part, const char *yaml, struct error *error)
{
	AUTO_POLICY_FILE struct policy_file file = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };

	add_heading(&text, part, NULL);
	add_item(&text, part, yaml, NULL);
	const int result = policy_file_parse(CHECKED_NAME, &text, &file, error);
	return result < 0 ? fail(error, result, "%s", strchrnul(error->text, ' ') + 1) : 0;
}

int draft_add_yaml(struct draft *draft, enum part part, const char *yaml, const char *comment,
		   struct error *error)
{
	if (strmap_get(&draft->written[part], yaml))
		return 0;
	const int result = check_item(part, yaml, error);
	if (result < 0)
		return result;
	const struct draft_item item = { xstrdup(yaml), comment ? xstrdup(comment) : NULL };
	ARRAY_PUSH(&draft->parts[part], item);
	*strmap_slot(&draft->written[part], yaml) = item.yaml;
	return 0;
}

int draft_add(struct draft *draft, enum part part, const char *text, const char *comment,
	      struct error *error)
{
	AUTO_FREE char *yaml = yaml_quote(text);

	return draft_add_yaml(draft, part, yaml, comment, error);
}

int draft_add_rule(struct draft *draft, enum part part, const char *path,
		   const struct strlist *except, const char *comment, struct error *error)
{
	if (!except->count)
		return draft_add(draft, part, path, comment, error);
	AUTO_FREE char *quoted = yaml_quote(path);
	AUTO_FREE char *list = yaml_list(except);
	AUTO_FREE char *yaml = xasprintf("{path: %s, except: %s}", quoted, list);
	return draft_add_yaml(draft, part, yaml, comment, error);
}

char *draft_render(const struct draft *draft)
{
	struct buffer out = { 0 };
	const char *section = NULL;

	FOR_EACH(line, &draft->preamble)
		add_comment(&out, "", *line);
	buffer_add_text(&out, "version: 1\n");
	for (enum part part = 0; part < DRAFT_PARTS; part++) {
		if (!draft->parts[part].count)
			continue;
		add_heading(&out, part, section);
		section = places[part].section;
		FOR_EACH(item, &draft->parts[part])
			add_item(&out, part, item->yaml, item->comment);
	}
	buffer_add_text(&out, draft->postscript.count ? "\n" : "");
	FOR_EACH(line, &draft->postscript)
		add_comment(&out, "", *line);
	return buffer_take(&out);
}

void draft_done(struct draft *draft)
{
	for (enum part part = 0; part < DRAFT_PARTS; part++) {
		FOR_EACH(item, &draft->parts[part]) {
			free(item->yaml);
			free(item->comment);
		}
		free(draft->parts[part].items);
		strmap_done(&draft->written[part]);
	}
	strlist_done(&draft->preamble);
	strlist_done(&draft->postscript);
	*draft = (struct draft){ 0 };
}
