#include "cgfence/author/import_glob.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* Each is a rule, and a policy holds few with wildcards. */
#define MOST_SPELLINGS 32
#define ASCII 128

struct walk {
	enum glob_syntax syntax;
	const char *glob, *at;
	struct strlist spellings; /* of all before `at` */
	bool is_broader, gave_up;
};

static const char *skip_character(const char *at)
{
	return at + (*at == '\\' && at[1] ? 2 : 1);
}

/* The next comma or closing brace of the list that `at` is in, or NULL. */
static const char *choice_end(const char *at)
{
	for (size_t depth = 0; *at; at = skip_character(at)) {
		if (!depth && (*at == ',' || *at == '}'))
			return at;
		depth += *at == '{';
		depth -= *at == '}';
	}
	return NULL;
}

static bool expand_from(const char *glob, size_t from, size_t *steps, struct strlist *ret)
{
	const char *open = glob + from;

	while (*open && *open != '{')
		open = skip_character(open);
	const char *close = *open ? choice_end(open + 1) : NULL;
	while (close && *close == ',')
		close = choice_end(close + 1);
	if (!close) {
		strlist_add(ret, glob);
		return ret->count <= MOST_SPELLINGS;
	}
	for (const char *at = open; at != close; at = choice_end(at + 1)) {
		AUTO_FREE char *chosen =
			xasprintf("%.*s%.*s%s", (int)(open - glob), glob,
				  (int)(choice_end(at + 1) - at - 1), at + 1, close + 1);

		if (++*steps > 4 * MOST_SPELLINGS ||
		    !expand_from(chosen, (size_t)(open - glob), steps, ret))
			return false;
	}
	return true;
}

bool glob_expand_braces(const char *glob, struct strlist *ret)
{
	size_t steps = 0;

	return expand_from(glob, 0, &steps, ret);
}

static char *extend(const char *text, const char *more)
{
	const bool repeats_star = *more == '*' && *text && strchr(text, '\0')[-1] == '*';

	return xasprintf("%s%s", text, more + repeats_star);
}

/* Goes on with each of the choices. False if there would be too many. */
static bool branch(struct walk *walk, const char *const *choices, size_t count)
{
	AUTO_STRLIST struct strlist longer = { 0 };

	if (walk->spellings.count * count > MOST_SPELLINGS)
		return false;
	FOR_EACH(text, &walk->spellings)
		for (size_t i = 0; i < count; i++)
			strlist_adopt(&longer, extend(*text, choices[i]));
	SWAP(walk->spellings, longer);
	return true;
}

static void add(struct walk *walk, const char *text)
{
	branch(walk, &text, 1);
}

static void add_broader(struct walk *walk, const char *text)
{
	walk->is_broader = true;
	add(walk, text);
}

/* A star, and with it all beneath, matches whatever the rest could. */
static void give_up(struct walk *walk)
{
	add_broader(walk, "*");
	walk->gave_up = true;
	walk->at = strchr(walk->at, '\0');
}

static void take_stars(struct walk *walk)
{
	const bool starts_name = walk->at == walk->glob || walk->at[-1] == '/';
	const size_t count = strspn(walk->at, "*");
	const bool ends_name = walk->at[count] == '/';
	const bool spans =
		walk->syntax == GLOB_SRT ? count > 1 : count > 1 && starts_name && ends_name;

	walk->at += count;
	if (!spans || !*walk->at) {
		add(walk, "*");
		return;
	}
	/* Two stars and a slash are any folders, or none. A third star stays within its name. */
	if (ends_name)
		walk->at += strspn(walk->at, "/");
	const size_t more = !ends_name ? 2 : walk->syntax == GLOB_SRT ? count - 2 : 0;
	const char *const choices[] = { more ? "*" : "",
					starts_name ? (more > 1 ? "**/*" : "**/")
						    : (more > 1 ? "*/**/*" : "*/**/") };
	if (starts_name && more != 1)
		add(walk, choices[1]);
	else if (!branch(walk, choices, COUNT_OF(choices)))
		give_up(walk);
}

/* Marks the members from `at` to `end`. False if they are not all plainly ASCII characters. */
static bool list_members(const char *at, const char *end, bool ret[static ASCII])
{
	for (; at < end; at++) {
		const unsigned char first = (unsigned char)*at;

		at += at[1] == '-' && at + 2 < end ? 2 : 0;
		const unsigned char last = (unsigned char)*at;
		if (first > last || last >= ASCII)
			return false;
		memset(ret + first, true, last - first + 1U);
	}
	return true;
}

static const char *class_end(const struct walk *walk)
{
	const char *at = walk->at + 1;

	if (walk->syntax == GLOB_SRT)
		return strchr(at, ']');
	at += *at == '!' || *at == '^';
	return *at ? strchr(at + 1, ']') : NULL;
}

static void take_class(struct walk *walk, const char *end)
{
	AUTO_STRLIST struct strlist choices = { 0 };
	AUTO_FREE char *inside = xstrndup(walk->at + 1, (size_t)(end - walk->at - 1));
	bool members[ASCII] = { false };
	bool is_listed = list_members(inside, strchr(inside, '\0'), members) &&
			 (walk->syntax == GLOB_SRT || !strchr("!^", *inside));

	/* With these the class may span folders, or end elsewhere than it seems to. */
	if (strpbrk(inside, walk->syntax == GLOB_SRT ? "*?/" : "[\\") ||
	    (members['/'] && walk->syntax != GLOB_GITIGNORE)) {
		give_up(walk);
		return;
	}
	walk->at = end + 1;
	for (int member = 1; member < ASCII; member++) {
		if (!members[member])
			continue;
		/* These would mean something else in a policy. */
		is_listed &= !strchr("*?~$/", member);
		strlist_adopt(&choices, xasprintf("%c", member));
	}
	if (!is_listed || !choices.count ||
	    !branch(walk, (const char *const *)choices.items, choices.count))
		add_broader(walk, "?");
}

static void take_plain(struct walk *walk)
{
	const bool escapes = walk->syntax == GLOB_GITIGNORE || walk->syntax == GLOB_CODEX;

	if (escapes && walk->at[0] == '\\' && walk->at[1])
		walk->at++;
	if (*walk->at == '*' || *walk->at == '?') {
		walk->at++;
		add_broader(walk, "?");
		return;
	}
	AUTO_FREE char *run = xstrndup(walk->at, 1 + strcspn(walk->at + 1, "*?[\\"));
	walk->at += strlen(run);
	add(walk, run);
}

static void take_next(struct walk *walk)
{
	const char next = walk->syntax == GLOB_NONE ? '\0' : *walk->at;
	const char *end = next == '[' ? class_end(walk) : NULL;

	if (next == '*') {
		take_stars(walk);
	} else if (end) {
		take_class(walk, end);
	} else if (next == '?') {
		walk->at++;
		add(walk, "?");
	} else {
		take_plain(walk);
	}
}

static size_t count_dot_names(const char *text)
{
	size_t count = 0;

	for (const char *name = text; *name; name += strspn(name, "/")) {
		const size_t length = strcspn(name, "/");

		count += length && length <= 2 && strspn(name, ".") == length;
		name += length;
	}
	return count;
}

static void translate(const char *start, const char *glob, enum glob_syntax syntax,
		      struct translation *ret)
{
	struct walk walk = { .syntax = syntax, .glob = glob, .at = glob };

	strlist_add(&walk.spellings, "");
	while (*walk.at)
		take_next(&walk);
	ret->is_broader |= walk.is_broader;
	ret->matches_beneath |= walk.gave_up;
	/* No file is called . or .., so a class or a star that comes to one matches nothing. */
	FOR_EACH(text, &walk.spellings)
		if (count_dot_names(*text) <= count_dot_names(glob))
			strlist_adopt(&ret->texts, xasprintf("%s%s", start, *text));
	strlist_done(&walk.spellings);
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && text_equal(strchr(text, '\0') - strlen(end), end);
}

static bool cut_end(char *text, const char *end)
{
	if (!ends_with(text, end) || text_equal(text, end))
		return false;
	text[strlen(text) - strlen(end)] = '\0';
	return true;
}

void glob_translate(const char *start, const char *glob, enum glob_syntax syntax,
		    struct translation *ret)
{
	AUTO_STRLIST struct strlist globs = { 0 };
	AUTO_FREE char *short_glob = xstrdup(glob);
	bool has_tail = false, has_slash = false;

	/* A rule covers what is beneath it anyway. */
	while (cut_end(short_glob, "/"))
		has_slash = true;
	while (syntax != GLOB_NONE && cut_end(short_glob, "/**"))
		has_tail = true;
	if (syntax != GLOB_NONE &&
	    (text_equal(short_glob, "/**") || (*start && text_equal(short_glob, "**"))))
		*strchr(short_glob, '*') = '\0';
	ret->is_wild =
		syntax != GLOB_NONE && (strpbrk(short_glob, "*?[]") || (has_tail && has_slash));
	ret->wants_folder = ret->is_wild && (has_tail || has_slash);
	ret->matches_beneath = ret->is_wild && (has_tail || ends_with(short_glob, "**"));
	if (syntax != GLOB_CODEX || !ret->is_wild) {
		strlist_add(&globs, short_glob);
	} else if (!glob_expand_braces(short_glob, &globs)) {
		strlist_done(&globs);
		strlist_adopt(&globs,
			      xasprintf("%.*s*", (int)strcspn(short_glob, "{[\\*"), short_glob));
		ret->is_broader = true;
	}
	FOR_EACH(each, &globs)
		translate(start, *each, syntax == GLOB_CODEX && !ret->is_wild ? GLOB_NONE : syntax,
			  ret);
}

void translation_done(struct translation *translation)
{
	strlist_done(&translation->texts);
}
