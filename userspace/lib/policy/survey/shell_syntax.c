#include "policy/survey/shell_syntax.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

#define MOST_NESTING 16
#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define WORD_ENDS " \t\r\n;&|()<>"

struct reader {
	const struct shell_listener *listener;
	const char *at;
	int nesting;
	bool in_backquotes;
	struct strlist documents; /* the ending lines of those that start after this line */
};

struct word {
	struct buffer text;
	bool is_quoted;
	bool may_split; /* it is one unquoted variable */
};

struct command {
	struct strlist words;
	char *input;
	char *output; /* of the first command of the list for which it is known */
};

bool shell_is_assignment(const char *word)
{
	const size_t length = strspn(word, NAME_BYTES);

	return length && word[length] == '=' && !isdigit((unsigned char)*word);
}

static void add_bytes(struct buffer *text, const char *bytes, size_t length)
{
	if (text->length + length < SHELL_WORD_BYTES)
		buffer_add(text, bytes, length);
	else if (text->length < SHELL_WORD_BYTES)
		buffer_add_text(text, SHELL_UNKNOWN);
}

/* Takes `value` over. */
static void add_value(struct buffer *text, char *value)
{
	add_bytes(text, value ?: SHELL_UNKNOWN, value ? strlen(value) : 1);
	free(value);
}

/* From an opening bracket to after the one that closes it. */
static void skip_brackets(struct reader *reader, char open, char close)
{
	size_t depth = 0;

	do {
		depth += *reader->at == open;
		depth -= *reader->at == close;
	} while (*++reader->at && depth);
}

static char *read_list(struct reader *reader, char closer);
static void read_part(struct reader *reader, struct word *word, bool in_quotes);

static char *read_subshell(struct reader *reader, char closer)
{
	const struct shell_listener *listener = reader->listener;

	if (reader->nesting == MOST_NESTING)
		return NULL;
	const bool was_in_backquotes = reader->in_backquotes;
	reader->nesting++;
	reader->in_backquotes |= closer == '`';
	listener->nest(listener->context, true);
	char *output = read_list(reader, closer);
	listener->nest(listener->context, false);
	reader->in_backquotes = was_in_backquotes;
	reader->nesting--;
	return output;
}

static char *read_name(struct reader *reader)
{
	size_t length = strspn(reader->at, NAME_BYTES);

	if (isdigit((unsigned char)*reader->at) || (*reader->at && strchr("@*#?!$-", *reader->at)))
		length = 1;
	reader->at += length;
	return xstrndup(reader->at - length, length);
}

static char *apply_operator(const char *value, const char *operation)
{
	const char *fallback = operation + (*operation == ':');

	if (!*operation || *fallback == '?')
		return value ? xstrdup(value) : NULL;
	if (*fallback == '-' || *fallback == '=')
		return xstrdup(value && *value ? value : fallback + 1);
	if (!value || !strchr(value, '/'))
		return NULL;
	if (text_equal(operation, "%/*"))
		return xstrndup(value, (size_t)(strrchr(value, '/') - value));
	return text_equal(operation, "##*/") ? xstrdup(strrchr(value, '/') + 1) : NULL;
}

/* After "${". Editors write a variable of the environment as ${env:NAME}. */
static char *read_braces(struct reader *reader)
{
	reader->at = text_after(reader->at, "env:") ?: reader->at;
	AUTO_FREE char *name = read_name(reader);
	AUTO_FREE char *value = reader->listener->variable(reader->listener->context, name);
	struct word operation = { 0 };

	reader->at = text_after(reader->at, "[0]") ?: text_after(reader->at, "[@]") ?: reader->at;
	if (reader->nesting == MOST_NESTING)
		return NULL;
	reader->nesting++;
	while (*reader->at && *reader->at != '}' && *reader->at != '\n')
		read_part(reader, &operation, false);
	reader->nesting--;
	reader->at += *reader->at == '}';
	AUTO_FREE char *text = buffer_take(&operation.text);
	return apply_operator(value, text);
}

/* After "$". */
static char *read_expansion(struct reader *reader)
{
	if (text_after(reader->at, "((")) {
		skip_brackets(reader, '(', ')');
		return NULL;
	}
	if (*reader->at == '(' || *reader->at == '{')
		return *reader->at++ == '(' ? read_subshell(reader, ')') : read_braces(reader);
	AUTO_FREE char *name = read_name(reader);
	if (!*name)
		return xstrdup("$");
	return reader->listener->variable(reader->listener->context, name);
}

static void read_escape(struct reader *reader, struct buffer *text, bool in_quotes)
{
	const char next = *reader->at;

	if (!next || (in_quotes && !strchr("$`\"\\\n", next))) {
		add_bytes(text, "\\", 1);
		return;
	}
	if (next != '\n')
		add_bytes(text, &next, 1);
	reader->at++;
}

/* $'...', of whose escapes only \xNN is known. */
static char *read_escaped(struct reader *reader)
{
	const char *start = ++reader->at;

	while (*reader->at && *reader->at != '\'')
		reader->at += *reader->at == '\\' && reader->at[1] ? 2 : 1;
	AUTO_FREE char *text = xstrndup(start, (size_t)(reader->at - start));
	reader->at += *reader->at != '\0';
	return text_unescape(text);
}

/* Reads one byte at least. */
static void read_part(struct reader *reader, struct word *word, bool in_quotes)
{
	const char byte = *reader->at++;

	if (byte == '\\') {
		read_escape(reader, &word->text, in_quotes);
	} else if (byte == '$' && *reader->at == '\'' && !in_quotes) {
		add_value(&word->text, read_escaped(reader));
	} else if (byte == '$') {
		add_value(&word->text, read_expansion(reader));
	} else if (byte == '`') {
		add_value(&word->text, read_subshell(reader, '`'));
	} else if (byte == '\'' && !in_quotes) {
		const char *end = strchrnul(reader->at, '\'');

		add_bytes(&word->text, reader->at, (size_t)(end - reader->at));
		reader->at = end + (*end != '\0');
		word->is_quoted = true;
	} else if (byte == '"' && !in_quotes) {
		while (*reader->at && *reader->at != '"')
			read_part(reader, word, true);
		reader->at += *reader->at != '\0';
		word->is_quoted = true;
	} else {
		add_bytes(&word->text, &byte, 1);
	}
}

static void read_tilde(struct reader *reader, struct buffer *text)
{
	const size_t length = 1 + strspn(reader->at + 1, NAME_BYTES ".-");
	AUTO_FREE char *name = xstrndup(reader->at, length);

	reader->at += length;
	add_value(text, reader->listener->variable(reader->listener->context, name));
}

static bool is_at_word(const struct reader *reader)
{
	return *reader->at && !strchr(WORD_ENDS, *reader->at) &&
	       !(reader->in_backquotes && *reader->at == '`');
}

static void read_word(struct reader *reader, struct word *word)
{
	const bool is_variable = *reader->at == '$';
	size_t parts = 0;
	char previous = '=';

	for (; is_at_word(reader); parts++) {
		if (*reader->at == '~' && previous == '=')
			read_tilde(reader, &word->text);
		else
			read_part(reader, word, false);
		previous = reader->at[-1];
	}
	word->may_split = is_variable && parts == 1;
	/* An array's members are no command. */
	if (parts && previous == '=' && *reader->at == '(') {
		skip_brackets(reader, '(', ')');
		add_value(&word->text, NULL);
	}
}

static void add_word(struct command *command, const char *text)
{
	if (command->words.count < SHELL_WORDS)
		strlist_add(&command->words, text);
}

static void take_word(struct reader *reader, struct command *command)
{
	struct word word = { 0 };

	read_word(reader, &word);
	AUTO_FREE char *text = buffer_take(&word.text);
	const bool is_descriptor =
		!text[strspn(text, "0123456789")] && *reader->at && strchr("<>", *reader->at);
	if (is_descriptor || (!*text && !word.is_quoted))
		return;
	if (!word.may_split || *text == '/') {
		add_word(command, text);
		return;
	}
	char *position;
	for (char *part = strtok_r(text, " ", &position); part;
	     part = strtok_r(NULL, " ", &position))
		add_word(command, part);
}

static void take_redirection(struct reader *reader, struct command *command)
{
	const size_t length = strspn(reader->at, "<>&|");
	const bool is_input = length == 1 && *reader->at == '<';
	const bool is_document = length == 2 && text_after(reader->at, "<<");
	struct word word = { 0 };

	reader->at += length;
	if (*reader->at == '(') {
		reader->at++;
		free(read_subshell(reader, ')'));
		add_word(command, SHELL_UNKNOWN);
		return;
	}
	reader->at += is_document && *reader->at == '-';
	reader->at += strspn(reader->at, " \t");
	read_word(reader, &word);
	AUTO_FREE char *text = buffer_take(&word.text);
	if (is_input)
		SWAP(command->input, text);
	else if (is_document && reader->documents.count < MOST_NESTING)
		strlist_adopt(&reader->documents, TAKE(text));
}

static void skip_documents(struct reader *reader)
{
	FOR_EACH(ending, &reader->documents)
		while (*reader->at) {
			const char *rest =
				text_after(reader->at + strspn(reader->at, "\t"), *ending);

			reader->at = strchrnul(reader->at, '\n');
			reader->at += *reader->at != '\0';
			if (rest && strchr("\r\n", *rest))
				break;
		}
	strlist_done(&reader->documents);
}

/* The patterns of a `case` look like commands. */
static void skip_patterns(struct reader *reader)
{
	while (*(reader->at += strspn(reader->at, " \t\r\n")) == '#')
		reader->at = strchrnul(reader->at, '\n');
	if (text_after(reader->at, "esac"))
		return;
	reader->at += strcspn(reader->at, ")\n");
	reader->at += *reader->at == ')';
}

static void end_command(struct reader *reader, struct command *command)
{
	const struct shell_listener *listener = reader->listener;
	AUTO_FREE char *input = TAKE(command->input);
	AUTO_FREE char *output = NULL;

	if (command->words.count)
		output = listener->command(listener->context, &command->words, input);
	if (!command->output)
		command->output = TAKE(output);
	strlist_done(&command->words);
}

static bool starts_cases(const struct strlist *words)
{
	return words->count >= 3 && text_equal(words->items[words->count - 1], "in") &&
	       text_equal(words->items[words->count - 3], "case");
}

/* Within [[ ]], && and ( do not start a command. */
static void skip_test(struct reader *reader)
{
	while (*reader->at && *reader->at != '\n' && !text_after(reader->at, "]]"))
		reader->at++;
}

static void take_operator(struct reader *reader, struct command *command)
{
	end_command(reader, command);
	if (text_after(reader->at, "((")) {
		skip_brackets(reader, '(', ')');
		return;
	}
	const char byte = *reader->at++;
	if (byte == '(') {
		free(read_subshell(reader, ')'));
	} else if (byte == '\n') {
		skip_documents(reader);
	} else if (byte == ';' && *reader->at && strchr(";&", *reader->at)) {
		reader->at += strspn(reader->at, ";&");
		skip_patterns(reader);
	}
}

static char *read_list(struct reader *reader, char closer)
{
	struct command command = { 0 };

	while (*(reader->at += strspn(reader->at, " \t\r")) && *reader->at != closer) {
		if (*reader->at == '#')
			reader->at = strchrnul(reader->at, '\n');
		else if (strchr("<>", *reader->at) || text_after(reader->at, "&>"))
			take_redirection(reader, &command);
		else if (is_at_word(reader))
			take_word(reader, &command);
		else
			take_operator(reader, &command);
		if (command.words.count &&
		    text_equal(command.words.items[command.words.count - 1], "[["))
			skip_test(reader);
		if (starts_cases(&command.words)) {
			strlist_done(&command.words);
			skip_patterns(reader);
		}
	}
	end_command(reader, &command);
	reader->at += *reader->at != '\0';
	return command.output;
}

void shell_split(const char *text, const struct shell_listener *listener)
{
	struct reader reader = { .listener = listener, .at = text };

	free(read_list(&reader, '\0'));
	strlist_done(&reader.documents);
}
