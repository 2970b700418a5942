#include "rules/pattern.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"

static const char *next_name(const char *slash)
{
	return strchrnul(slash + 1, '/');
}

static bool is_name(const char *slash, const char *name)
{
	const char *rest = text_after(slash + 1, name);

	return rest && (!*rest || *rest == '/');
}

static const char *first_wildcard(const char *pattern)
{
	for (const char *at = pattern; (at = strpbrk(at, "*?\\")); at += at[1] ? 2 : 1)
		if (*at != '\\')
			return at;
	return NULL;
}

const char *pattern_name_end(const char *name)
{
	while (*name && *name != '/' && !text_after(name, PATTERN_BUT))
		name += *name == '\\' && name[1] ? 2 : 1;
	return name;
}

const char *pattern_left_out(const char *name)
{
	return text_after(pattern_name_end(name), PATTERN_BUT);
}

bool pattern_leaves_out(const char *pattern)
{
	for (const char *at = pattern; *at; at = next_name(at))
		if (pattern_left_out(at + 1))
			return true;
	return false;
}

bool pattern_is_span(const char *slash)
{
	return text_after(slash, "/**") && pattern_name_end(slash + 1) == slash + strlen("/**");
}

const char *pattern_first_span(const char *pattern)
{
	while (*pattern && !pattern_is_span(pattern))
		pattern = next_name(pattern);
	return *pattern ? pattern : NULL;
}

static bool leaves_out_validly(const char *pattern, const char *slash)
{
	const char *name = pattern_left_out(slash + 1);

	if (!name)
		return true;
	const char *wildcard = first_wildcard(slash);
	const bool is_wild_last = wildcard && wildcard < name && !*next_name(slash);
	if (!is_wild_last && slash != pattern_first_span(pattern))
		return false;
	for (; name; name = pattern_left_out(name))
		if (pattern_name_end(name) == name)
			return false;
	return true;
}

/* How many bytes the name stands for, counting a wildcard as one; 0 if it is malformed. */
static size_t checked_name_length(const char *slash)
{
	if (is_name(slash, ".") || is_name(slash, ".."))
		return 0;
	if (pattern_is_span(slash) && !*next_name(slash))
		return 0;
	size_t length = pattern_is_span(slash) ? strlen("**") : 0;
	for (const char *at = slash + 1 + length; *at && *at != '/'; at++, length++) {
		if (at[0] == '*' && at[1] == '*')
			return 0;
		if (*at == '\\' && (!*++at || !strchr("*?\\!", *at)))
			return 0;
	}
	return length;
}

bool pattern_is_valid(const char *pattern)
{
	size_t bytes = 0, depth = 0;

	if (pattern[0] != '/' || !pattern[1])
		return pattern[0] == '/';
	for (const char *at = pattern; *at; at = next_name(at), depth++) {
		const size_t length = checked_name_length(at);

		if (!length || !leaves_out_validly(pattern, at))
			return false;
		bytes += 1 + length;
	}
	return bytes < LIMIT_PATH_BYTES && depth <= LIMIT_PATH_DEPTH;
}

bool pattern_has_wildcard(const char *pattern)
{
	return first_wildcard(pattern) != NULL;
}

void pattern_add_literal(struct buffer *pattern, const char *bytes)
{
	for (;;) {
		const size_t plain = strcspn(bytes, "*?\\");

		buffer_add(pattern, bytes, plain);
		if (!bytes[plain])
			return;
		buffer_add_byte(pattern, '\\');
		buffer_add_byte(pattern, bytes[plain]);
		bytes += plain + 1;
	}
}

char *pattern_from_literal(const char *bytes)
{
	return pattern_join(bytes, "");
}

char *pattern_split(const char *pattern, const char **ret_rest)
{
	const char *wildcard = first_wildcard(pattern);
	const char *rest = wildcard ? memrchr(pattern, '/', (size_t)(wildcard - pattern))
				    : strchr(pattern, '\0');
	char *path = xstrdup(rest == pattern ? "/" : pattern), *out = path;

	for (const char *at = pattern; at < rest; *out = '\0') {
		at += *at == '\\';
		*out++ = *at++;
	}
	*ret_rest = rest;
	return path;
}

char *pattern_join(const char *path, const char *rest)
{
	struct buffer pattern = { 0 };

	if (!*rest || !text_equal(path, "/"))
		pattern_add_literal(&pattern, path);
	buffer_add_text(&pattern, rest);
	return buffer_take(&pattern);
}

/* reached[i]: the pattern so far can match the first i bytes. Moves on by one byte or wildcard. */
static void advance(bool *reached, const char *name, size_t length, const char *token)
{
	const char literal = token[*token == '\\'];
	bool before = reached[0];

	reached[0] = before && *token == '*';
	for (size_t i = 1; i <= length; i++) {
		const bool here = reached[i];

		if (*token == '*')
			reached[i] = here || reached[i - 1];
		else if (*token == '?')
			reached[i] = before || (reached[i - 1] && (name[i - 1] & 0xc0) == 0x80);
		else
			reached[i] = before && name[i - 1] == literal;
		before = here;
	}
}

static bool glob_matches(const char *pattern, const char *name)
{
	const char *end = pattern_name_end(pattern);

	for (; *pattern != '*' && *pattern != '?'; pattern++, name++) {
		if (pattern == end)
			return !*name || *name == '/';
		pattern += *pattern == '\\';
		if (*pattern != *name)
			return false;
	}
	const size_t length = strcspn(name, "/");
	AUTO_FREE bool *reached = xcalloc(length + 1, sizeof(*reached));

	reached[0] = true;
	for (; pattern < end; pattern += *pattern == '\\' ? 2 : 1)
		advance(reached, name, length, pattern);
	return reached[length];
}

static bool is_left_out(const char *pattern, const char *name)
{
	while ((pattern = pattern_left_out(pattern)))
		if (glob_matches(pattern, name))
			return true;
	return false;
}

bool pattern_name_matches(const char *pattern, const char *name)
{
	return glob_matches(pattern, name) && !is_left_out(pattern, name);
}

void pattern_leave_out(char **pattern, const char *slash, const struct strlist *names)
{
	struct buffer longer = { 0 };

	if (!slash || !names->count)
		return;
	buffer_add(&longer, *pattern, (size_t)(next_name(slash) - *pattern));
	FOR_EACH(name, names) {
		buffer_add_text(&longer, PATTERN_BUT);
		for (const char *at = *name; *at; at++) {
			if (*at == '\\')
				buffer_add_byte(&longer, '\\');
			buffer_add_byte(&longer, *at);
		}
	}
	buffer_add_text(&longer, next_name(slash));
	free(*pattern);
	*pattern = buffer_take(&longer);
}

/*
 * Only the latest two stars ever need to give way, since every other name takes exactly one, and
 * only the first two stars leave any out.
 */
static bool match(const char *pattern, const char *end, const char *path, bool or_beneath)
{
	const char *span = NULL, *span_end = NULL;

	if (text_equal(path, "/"))
		path++;
	if (text_equal(pattern, "/"))
		pattern++;
	for (;;) {
		if (pattern == end && (or_beneath || !*path))
			return true;
		if (pattern != end && pattern_is_span(pattern)) {
			span = pattern;
			pattern = next_name(span);
			span_end = path;
		} else if (pattern != end && *path && pattern_name_matches(pattern + 1, path + 1)) {
			pattern = next_name(pattern);
			path = next_name(path);
		} else if (span && *span_end && !is_left_out(span + 1, span_end + 1)) {
			pattern = next_name(span);
			path = span_end = next_name(span_end);
		} else {
			return false;
		}
	}
}

bool pattern_matches(const char *pattern, const char *path)
{
	return match(pattern, strchr(pattern, '\0'), path, false);
}

bool pattern_covers(const char *pattern, const char *path)
{
	return match(pattern, strchr(pattern, '\0'), path, true);
}

bool pattern_passes(const char *pattern, const char *path)
{
	const char *last = strrchr(path, '/');

	for (const char *at = pattern; last && *next_name(at); at = next_name(at))
		if (!pattern_is_span(at) && pattern_name_matches(at + 1, last + 1) &&
		    match(pattern, next_name(at), path, false))
			return true;
	return false;
}

void pattern_remainders(const char *pattern, const char *folder, struct strlist *ret)
{
	for (const char *at = pattern; *at; at = next_name(at)) {
		const bool spans = pattern_is_span(at);

		if (match(pattern, spans ? next_name(at) : at, folder, false))
			strlist_add(ret, at);
		if (spans)
			at = next_name(at);
	}
}
