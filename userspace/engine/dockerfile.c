#include "engine/dockerfile.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/variables.h"
#include "engine/members.h"

#define BLANKS " \t\r\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LONGEST_VALUE 4096
#define MOST_STAGES 256
#define MOST_GLOBALS 1024
/* The engine does nothing for these outside a container. */
#define PLAIN_INSTRUCTIONS                                                                         \
	"CMD ENTRYPOINT ENV EXPOSE HEALTHCHECK LABEL MAINTAINER SHELL STOPSIGNAL USER VOLUME "     \
	"WORKDIR"

struct rewriter {
	const struct dockerfile_plan *plan;
	struct strlist globals; /* the arguments before the first FROM */
	struct strlist stages;  /* their names, in lower case; empty for one without */
	struct buffer *out;
	struct error *error;
};

static void rewriter_done(struct rewriter *rewriter)
{
	strlist_done(&rewriter->globals);
	strlist_done(&rewriter->stages);
}

static char *take_word(const char **rest)
{
	char *word = xstrndup(*rest, strcspn(*rest, BLANKS));

	*rest += strlen(word);
	*rest += strspn(*rest, BLANKS);
	return word;
}

static char *in_lower_case(const char *text)
{
	char *copy = xstrdup(text);

	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}

/* $NAME, ${NAME}, ${NAME:-DEFAULT} and ${NAME:+OTHER}. Returns what follows. */
static const char *add_variable(const struct strlist *globals, const char *at, struct buffer *out)
{
	const bool has_braces = *at == '{';
	AUTO_FREE char *name = xstrndup(at + has_braces, strspn(at + has_braces, NAME_BYTES));
	const char *value = variables_get(globals, name) ?: "",
		   *rest = at + has_braces + strlen(name);
	const char *end = has_braces ? strchrnul(rest, '}') : rest;
	const char *other = !has_braces ? NULL : text_after(rest, *value ? ":+" : ":-");

	if (other)
		buffer_add(out, other, (size_t)(end - other));
	else
		buffer_add_text(out, value);
	return end + (has_braces && *end);
}

static char *expand(const struct strlist *globals, const char *word)
{
	struct buffer text = { 0 };

	for (const char *at = word; *at && text.length < LONGEST_VALUE;) {
		const char byte = *at++;

		if (byte == '$')
			at = add_variable(globals, at, &text);
		else if (byte != '"' && byte != '\'')
			buffer_add_byte(&text, byte);
	}
	return buffer_take(&text);
}

static void note_globals(struct rewriter *rewriter, const char *rest)
{
	while (*rest && rewriter->globals.count < MOST_GLOBALS) {
		AUTO_FREE char *name = take_word(&rest);
		char *given = strchr(name, '=');

		if (given)
			*given++ = '\0';
		AUTO_FREE char *value = expand(&rewriter->globals, given ?: "");
		variables_set(&rewriter->globals, name,
			      json_get_text(rewriter->plan->arguments, name) ?: value);
	}
}

/* Writes an earlier stage as it is, and an image as its id. `earlier` stages count. */
static int add_source(struct rewriter *rewriter, const char *word, size_t earlier)
{
	AUTO_FREE char *name = expand(&rewriter->globals, word);
	AUTO_FREE char *stage = in_lower_case(name);
	AUTO_FREE char *id = NULL;

	for (size_t i = 0; *stage && i < earlier; i++)
		if (text_equal(rewriter->stages.items[i], stage))
			id = id ?: xstrdup(stage);
	if (!id && text_equal(name, "scratch"))
		id = xstrdup(name);
	const int result = id ? 0 : rewriter->plan->find_image(rewriter->plan->context, name, &id);

	buffer_add_text(rewriter->out, id ?: "");
	return result;
}

static int add_from(struct rewriter *rewriter, const char *rest)
{
	if (text_after(rest, "--platform="))
		free(take_word(&rest));
	AUTO_FREE char *image = take_word(&rest);
	AUTO_FREE char *as = take_word(&rest);
	AUTO_FREE char *given = take_word(&rest);
	AUTO_FREE char *name = in_lower_case(given);

	if (*rest || rewriter->stages.count == MOST_STAGES ||
	    (*as && (strcasecmp(as, "as") != 0 || !text_is_made_of(name, "_.-") ||
		     !isalpha((unsigned char)*name))))
		return fail(rewriter->error, MALFORMED,
			    "cgfence: write FROM IMAGE [AS NAME], at most %d times", MOST_STAGES);
	const int result = add_source(rewriter, image, rewriter->stages.count);

	buffer_printf(rewriter->out, "%s%s\nLABEL %s", *name ? " AS " : "", name,
		      rewriter->plan->label);
	strlist_adopt(&rewriter->stages, TAKE(name));
	return result;
}

static int add_flag(struct rewriter *rewriter, const char *keyword, const char *flag)
{
	const bool copies = !text_equal(keyword, "RUN");
	const char *source = text_equal(keyword, "COPY") ? text_after(flag, "--from=") : NULL;
	const char *value = text_after(flag, "--chown=") ?: text_after(flag, "--chmod=");
	const size_t earlier = rewriter->stages.count - 1;
	int result = 0;

	if (copies && text_equal(flag, "--link"))
		return 0;
	if (source && text_is_made_of(source, "") && !source[strspn(source, "0123456789")] &&
	    strtoul(source, NULL, 10) < earlier) {
		buffer_printf(rewriter->out, "--from=%lu", strtoul(source, NULL, 10));
	} else if (source) {
		buffer_add_text(rewriter->out, "--from=");
		result = add_source(rewriter, source, earlier);
	} else if (copies && text_is_made_of(value, "_.-:${}")) {
		buffer_add_text(rewriter->out, flag);
	} else {
		return fail(rewriter->error, REFUSED,
			    "a build with %s %.100s, which cgfence cannot hold", keyword, flag);
	}
	buffer_add_byte(rewriter->out, ' ');
	return result;
}

/* Its last word is where the files go, unless quotes make the words hard to tell. */
static bool may_be_remote(const char *words)
{
	const char *last = strpbrk(words, "\"'[") ? NULL : strrchr(words, ' ');

	return strcspn(words, "$:@\\") < (last ? (size_t)(last - words) : strlen(words));
}

static int add_with_flags(struct rewriter *rewriter, const char *keyword, const char *rest)
{
	int result = 0;

	while (result == 0 && text_after(rest, "--")) {
		AUTO_FREE char *flag = take_word(&rest);

		result = add_flag(rewriter, keyword, flag);
	}
	/* An engine may take other bytes for blanks, and then find more flags. */
	if (result == 0 &&
	    (!isgraph((unsigned char)*rest) || (text_equal(keyword, "ADD") && may_be_remote(rest))))
		return fail(rewriter->error, REFUSED,
			    "a build with %s %.100s, for which the engine itself may fetch from "
			    "any host. Use "
			    "COPY, or RUN with curl",
			    keyword, rest);
	buffer_add_text(rewriter->out, rest);
	return result;
}

bool trigger_is_harmless(const char *trigger)
{
	AUTO_FREE char *keyword = take_word(&trigger);

	return names_find(PLAIN_INSTRUCTIONS " ARG RUN COPY", keyword) &&
	       isgraph((unsigned char)*trigger) && *trigger != '-' && !strpbrk(trigger, "\n\r");
}

static int add_instruction(struct rewriter *rewriter, const char *rest)
{
	AUTO_FREE char *given = take_word(&rest);
	const char *known = names_find(PLAIN_INSTRUCTIONS " ARG FROM RUN COPY ADD ONBUILD", given);
	AUTO_FREE char *keyword = xstrndup(known ?: "", strlen(given));
	const bool is_from = text_equal(keyword, "FROM");
	int result = 0;

	if (!known || (!rewriter->stages.count && !is_from && !text_equal(keyword, "ARG")))
		return fail(
			rewriter->error, MALFORMED,
			"cgfence: the Dockerfile has an unknown or misplaced instruction, %.64s",
			given);
	if (text_equal(keyword, "ONBUILD") && !trigger_is_harmless(rest))
		return fail(rewriter->error, REFUSED,
			    "a build with ONBUILD %.100s, which cgfence cannot hold", rest);
	buffer_printf(rewriter->out, "%s ", keyword);
	if (is_from)
		result = add_from(rewriter, rest);
	else if (names_find("RUN COPY ADD", keyword))
		result = add_with_flags(rewriter, keyword, rest);
	else
		buffer_add_text(rewriter->out, rest);
	if (!rewriter->stages.count)
		note_globals(rewriter, rest);
	buffer_add_byte(rewriter->out, '\n');
	return result;
}

static size_t length_without_blanks(const char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	return length;
}

/* Nothing in it may make the engine join it to the next line, or split it. */
static int finish_line(struct rewriter *rewriter, struct buffer *joined)
{
	AUTO_FREE char *line = buffer_take(joined);
	const size_t length = length_without_blanks(line);

	line[length] = '\0';
	if (strchr(line, '\r') || (length && line[length - 1] == '\\'))
		return fail(rewriter->error, MALFORMED,
			    "cgfence: a line of the Dockerfile holds a lone CR, or ends in two "
			    "backslashes");
	return length ? add_instruction(rewriter, line + strspn(line, BLANKS)) : 0;
}

int dockerfile_rewrite(void *plan, const char *given, struct buffer *ret, struct error *error)
{
	AUTO(rewriter_done) struct rewriter rewriter = { .plan = plan, .out = ret, .error = error };
	AUTO_FREE char *copy = xstrdup(text_after(given, BYTE_ORDER_MARK) ?: given);
	AUTO_BUFFER struct buffer joined = { 0 };
	int result = 0;

	for (char *rest = copy, *line; result == 0 && (line = strsep(&rest, "\n"));) {
		const char first = line[strspn(line, BLANKS)];
		const size_t length = length_without_blanks(line);

		if (!first || first == '#')
			continue;
		const bool goes_on = line[length - 1] == '\\';
		buffer_add(&joined, line, length - goes_on);
		if (!goes_on)
			result = finish_line(&rewriter, &joined);
	}
	return result ?: finish_line(&rewriter, &joined);
}
