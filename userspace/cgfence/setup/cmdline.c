#include "cgfence/setup/cmdline.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t\r\n\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct span {
	size_t start, end;
};

struct search {
	struct span word, value; /* empty `word`: not found */
	size_t end_of_words;     /* of the kernel's own */
	bool has_open_quote;
};

static void blank_comment(char *line, size_t length)
{
	bool quoted = false;

	for (size_t i = 0; i < length; i++) {
		quoted ^= line[i] == '"';
		if (line[i] == '#' && !quoted && (i == 0 || isspace((unsigned char)line[i - 1])))
			memset(line + i, ' ', length - i);
	}
}

static void blank_all_but_options(char *line, size_t length)
{
	const char *rest = text_after(line + strspn(line, " \t"), "options");
	const bool has_options = rest && (*rest == ' ' || *rest == '\t');

	memset(line, ' ', has_options ? (size_t)(rest - line) : length);
}

/* A copy with the same offsets, in which whatever is not command line is blank. */
static char *words_only(const char *text, enum cmdline_syntax syntax)
{
	char *words = xstrdup(text);

	if (text_after(words, BYTE_ORDER_MARK))
		memset(words, ' ', strlen(BYTE_ORDER_MARK));
	for (char *line = words; *line;) {
		const size_t length = strcspn(line, "\n");

		if (syntax == CMDLINE_FILE)
			blank_comment(line, length);
		else if (syntax == CMDLINE_ENTRY)
			blank_all_but_options(line, length);
		line += length + (line[length] == '\n');
	}
	return words;
}

/* The kernel takes both name="value" and "name=value". */
static void match_word(const char *words, struct span word, const char *name, struct search *search)
{
	const char *rest = text_after(words + word.start + (words[word.start] == '"'), name);

	if (!rest || *rest != '=')
		return;
	struct span value = { (size_t)(rest + 1 - words), word.end };
	if (value.start < value.end && words[value.start] == '"')
		value.start++;
	if (value.start < value.end && words[value.end - 1] == '"')
		value.end--;
	search->word = word;
	search->value = value;
}

static struct search find(const char *text, enum cmdline_syntax syntax, const char *name)
{
	AUTO_FREE char *words = words_only(text, syntax);
	struct search search = { 0 };

	for (size_t at = strspn(words, BLANKS); words[at]; at += strspn(words + at, BLANKS)) {
		const size_t start = at;

		for (; words[at] && (search.has_open_quote || !strchr(BLANKS, words[at])); at++)
			search.has_open_quote ^= words[at] == '"';
		/* The words after "--" belong to init. */
		if (at - start == 2 && text_after(words + start, "--"))
			break;
		match_word(words, (struct span){ start, at }, name, &search);
		search.end_of_words = at;
	}
	return search;
}

char *cmdline_get(const char *text, enum cmdline_syntax syntax, const char *name)
{
	const struct search search = find(text, syntax, name);

	if (!search.word.end)
		return NULL;
	return xstrndup(text + search.value.start, search.value.end - search.value.start);
}

static char *replace(const char *text, struct span span, const char *with)
{
	return xasprintf("%.*s%s%s", (int)span.start, text, with, text + span.end);
}

/* Takes the separator that add_word() brought. */
static char *remove_word(const char *text, struct span word)
{
	if (word.start && text[word.start - 1] == ' ')
		word.start--;
	else if (text[word.end] == ' ' || (!word.start && text[word.end] == '\n'))
		word.end++;
	return replace(text, word, "");
}

static char *add_word(const char *text, size_t at, const char *name, const char *value)
{
	AUTO_FREE char *word =
		at ? xasprintf(" %s=%s", name, value) : xasprintf("%s=%s\n", name, value);

	return replace(text, (struct span){ at, at }, word);
}

char *cmdline_set(const char *text, enum cmdline_syntax syntax, const char *name, const char *value)
{
	const struct search search = find(text, syntax, name);

	if (!search.word.end)
		return value ? add_word(text, search.end_of_words, name, value) : xstrdup(text);
	return value ? replace(text, search.value, value) : remove_word(text, search.word);
}

bool cmdline_has_open_quote(const char *text, enum cmdline_syntax syntax)
{
	return find(text, syntax, "").has_open_quote;
}
