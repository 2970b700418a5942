#include "explain/generalize.h"

#include <ctype.h>
#include <string.h>

#include "base/strmap.h"
#include "base/text.h"
#include "rules/pattern.h"

#define SIBLINGS_FOR_A_FOLDER 3
#define SHORTEST_STEM 3

bool folder_is_shared(const struct surroundings *surroundings, const char *folder)
{
	static const char *const of_the_machine[] = { "/*",          "/var/*",  "/dev/*",
						      "/usr/*",      "/home/*", "/run/user",
						      "/run/user/*", "/proc/*" };
	static const char *const of_the_home[] = { "/.config",   "/.cache",  "/.local",
						   "/.local/*",  "/Desktop", "/Documents",
						   "/Downloads", "/bin" };
	const char *in_home = path_beneath(folder, surroundings->home);

	if (!*folder || path_beneath(surroundings->home, folder) ||
	    path_beneath(surroundings->workspace, folder))
		return true;
	for (size_t i = 0; in_home && i < COUNT_OF(of_the_home); i++)
		if (pattern_matches(of_the_home[i], in_home))
			return true;
	for (size_t i = 0; !in_home && i < COUNT_OF(of_the_machine); i++)
		if (pattern_matches(of_the_machine[i], folder))
			return true;
	return false;
}

/* A long number, or a jumble such as mkstemp() and digests make. */
static bool is_volatile(const char *word, size_t length)
{
	size_t digits = 0, changes = 0, hex = 0;

	for (size_t i = 0; i < length; i++) {
		const int here = (unsigned char)word[i],
			  before = (unsigned char)word[i ? i - 1 : 0];

		digits += isdigit(here) != 0;
		hex += isxdigit(here) != 0;
		changes += !isdigit(here) != !isdigit(before) || (islower(before) && isupper(here));
	}
	return digits == length ? length >= 3
				: length >= 6 && (changes >= 2 || (hex == length && digits));
}

/* Where the first volatile word of a name starts, or NULL. */
static const char *volatile_part(const char *name, const char *end)
{
	for (const char *word = name, *at = name; at <= end; at++) {
		if (at < end && isalnum((unsigned char)*at))
			continue;
		/* What follows "tmp" is random even when it happens to look like a word. */
		if (text_after(word, "tmp") && end - word >= 9 && !memchr(word + 4, '.', 5))
			return word + 3;
		if (at > word && is_volatile(word, (size_t)(at - word)))
			return word;
		word = at + 1;
	}
	return NULL;
}

bool name_is_volatile(const char *name)
{
	return volatile_part(name, strchr(name, '\0')) != NULL;
}

static void add_writable(struct buffer *text, const char *bytes, size_t length)
{
	AUTO_FREE char *escaped = text_escape(bytes, length);
	AUTO_FREE char *plain = xstrndup(bytes, length);
	const bool is_utf8 = text_equal(escaped, plain);

	for (const char *at = plain; *at; at++) {
		const bool is_special =
			*at == '*' || text_after(at, "${") || (!is_utf8 && (*at & 0x80));

		buffer_add(text, is_special ? "?" : at, 1);
	}
}

char *literal_as_text(const char *path)
{
	struct buffer text = { 0 };

	add_writable(&text, path, strlen(path));
	return buffer_take(&text);
}

char *generalize_volatile(const struct surroundings *surroundings, const char *path)
{
	struct buffer text = { 0 };

	for (const char *slash = path, *end; *slash; slash = end) {
		end = strchrnul(slash + 1, '/');
		AUTO_FREE char *folder = xstrndup(path, (size_t)(slash - path));
		AUTO_FREE char *here = xstrndup(path, (size_t)(end - path));
		const bool is_number =
			(text_equal(folder, "/proc") || text_equal(folder, "/dev/pts")) &&
			isdigit((unsigned char)slash[1]);
		const char *cut = is_number ? slash + 1
				  : folder_is_shared(surroundings, here)
					  ? NULL
					  : volatile_part(slash + 1, end);

		if (cut && !is_number && !folder_is_shared(surroundings, folder))
			break;
		/* With next to nothing before it, a star would open the whole shared folder. */
		if (!is_number && cut && cut - slash <= SHORTEST_STEM)
			cut = NULL;
		add_writable(&text, slash, (size_t)((cut ?: end) - slash));
		if (cut)
			buffer_add_byte(&text, '*');
		if (cut && !is_number)
			break;
	}
	return buffer_take(&text);
}

static char *parent_of(const char *text)
{
	return xstrndup(text, (size_t)(strrchr(text, '/') - text));
}

char *generalize_to_folder(const struct surroundings *surroundings, const char *text)
{
	AUTO_FREE char *folder = parent_of(text);

	return xstrdup(folder_is_shared(surroundings, folder) ? text : folder);
}

bool text_covers_path(const char *text, const char *path)
{
	AUTO_BUFFER struct buffer pattern = { 0 };

	for (; *text; text++)
		buffer_printf(&pattern, *text == '\\' ? "\\%c" : "%c", *text);
	return pattern_covers(buffer_text(&pattern), path);
}

struct node {
	size_t children;
	bool granted;
};

struct tree {
	struct strmap by_text;
	struct strlist texts;
};

/* Makes the node and those above it. */
static struct node *node_of(struct tree *tree, const char *text)
{
	void **slot = strmap_slot(&tree->by_text, text);

	if (!*slot) {
		*slot = xcalloc(1, sizeof(struct node));
		strlist_add(&tree->texts, text);
		AUTO_FREE char *parent = *text ? parent_of(text) : NULL;
		if (parent)
			node_of(tree, parent)->children++;
	}
	return *slot;
}

static bool is_covered(const struct tree *tree, const char *text)
{
	AUTO_FREE char *above = xstrdup(text);

	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (((const struct node *)strmap_get(&tree->by_text, above))->granted)
			return true;
	}
	return false;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void generalize_paths(const struct surroundings *surroundings, struct strlist *texts)
{
	struct tree tree = { 0 };

	FOR_EACH(text, texts)
		node_of(&tree, *text)->granted = true;
	strlist_done(texts);
	FOR_EACH(text, &tree.texts) {
		struct node *node = strmap_get(&tree.by_text, *text);

		node->granted |= node->children >= SIBLINGS_FOR_A_FOLDER &&
				 !folder_is_shared(surroundings, *text);
	}
	FOR_EACH(text, &tree.texts)
		if (((const struct node *)strmap_get(&tree.by_text, *text))->granted &&
		    !is_covered(&tree, *text))
			strlist_add(texts, *text);
	if (texts->count)
		qsort(texts->items, texts->count, sizeof(char *), compare_texts);
	FOR_EACH(text, &tree.texts)
		free(strmap_get(&tree.by_text, *text));
	strmap_done(&tree.by_text);
	strlist_done(&tree.texts);
}
