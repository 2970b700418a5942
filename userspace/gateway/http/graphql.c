#include "gateway/http/graphql.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"

#define NAME_BYTES "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define IGNORED " \t\r\n,"
#define PUNCTUATION "!$:=@[]|&.+-"
#define MOST_MUTATIONS 256

struct document {
	const char *at;
	int braces, parentheses;
	bool in_definition, in_mutation;
};

/* Block strings are left out, as servers have disagreed on where they end. */
static bool skip_string(struct document *document)
{
	const char *at = document->at + 1;

	if (text_after(at, "\"\""))
		return false;
	for (; *at != '"'; at++) {
		at += *at == '\\';
		if ((unsigned char)*at < ' ')
			return false;
	}
	document->at = at + 1;
	return true;
}

static bool is_among_mutations(const struct document *document)
{
	return document->in_mutation && document->braces == 1 && !document->parentheses;
}

static bool read_name(struct document *document, struct strlist *ret)
{
	AUTO_FREE char *name = xstrndup(document->at, strspn(document->at, NAME_BYTES));

	document->at += strlen(name);
	if (!document->in_definition) {
		document->in_definition = true;
		document->in_mutation = text_equal(name, "mutation");
		return document->in_mutation || text_equal(name, "query") ||
		       text_equal(name, "fragment");
	}
	const bool is_alias = document->at[strspn(document->at, IGNORED)] == ':';
	if (is_among_mutations(document) && !is_alias && !strlist_has(ret, name))
		strlist_add(ret, name);
	return ret->count <= MOST_MUTATIONS;
}

static bool read_punctuation(struct document *document)
{
	const char byte = *document->at++;

	if (byte == '(' || byte == ')')
		document->parentheses += byte == '(' ? 1 : -1;
	else if (byte == '{' || byte == '}')
		document->braces += document->parentheses ? 0 : byte == '{' ? 1 : -1;
	else if (!strchr(PUNCTUATION, byte) || (byte == '.' && is_among_mutations(document)))
		return false; /* a comment, or a fragment that could hold any mutation */
	document->in_definition = byte != '}' || document->braces || document->parentheses;
	document->in_mutation &= document->in_definition;
	return document->braces >= 0 && document->parentheses >= 0;
}

static bool read_document(const char *text, struct strlist *ret)
{
	struct document document = { .at = text };

	/* A keyword cannot be spelt in any other way. */
	if (!strcasestr(text, "mutation") && !strcasestr(text, "subscription"))
		return true;
	for (;;) {
		document.at += strspn(document.at, IGNORED);
		if (!*document.at)
			return !document.in_definition;
		if (!(*document.at == '"' ? document.in_definition && skip_string(&document)
		      : strchr(NAME_BYTES, *document.at) ? read_name(&document, ret)
							 : read_punctuation(&document)))
			return false;
	}
}

bool graphql_find_mutations(const struct buffer *body, struct strlist *ret)
{
	json_auto_t *json =
		json_loadb(buffer_text(body), body->length, JSON_REJECT_DUPLICATES, NULL);
	const char *query;
	json_t *unused;

	/* Any other member could name a query that the server has stored. */
	return json_unpack(json, "{ss s?o s?o !}", "query", &query, "variables", &unused,
			   "operationName", &unused) == 0 &&
	       read_document(query, ret);
}
