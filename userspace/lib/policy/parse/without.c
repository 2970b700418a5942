/* `without`: drops other files' rules by their text. */
#include <errno.h>
#include <string.h>

#include "base/spelling.h"
#include "base/strmap.h"
#include "base/text.h"
#include "policy/parse/load.h"

/* Everyone who drops one text. */
struct dropping {
	uint64_t files;
	bool by_flag;
	bool matched;
};

struct dropper {
	struct policy_set *set;
	const char *home;
	struct strmap by_text;
	ARRAY(struct dropping *) all;
};

/* Evens out what does not change a rule: a final slash, ./, and a ~ that a shell has expanded. */
static char *comparable(const struct dropper *dropper, const char *text)
{
	char *plain = path_abbreviate(text_after(text, "./") ?: text, dropper->home);

	for (size_t length = strlen(plain); length > 1 && plain[length - 1] == '/';)
		plain[--length] = '\0';
	return plain;
}

static struct dropping *dropping_of(struct dropper *dropper, const char *text)
{
	AUTO_FREE char *key = comparable(dropper, text);
	void **slot = strmap_slot(&dropper->by_text, key);

	if (!*slot) {
		*slot = xcalloc(1, sizeof(struct dropping));
		ARRAY_PUSH(&dropper->all, *slot);
	}
	return *slot;
}

/* A file that drops a text, or extends one that does, has written its own such rule on purpose. */
static void apply(const struct dropper *dropper, const char *key, const struct loaded_file *file,
		  struct entry *entry)
{
	struct dropping *dropping = strmap_get(&dropper->by_text, key);
	const uint64_t own = UINT64_C(1) << (file - dropper->set->files);

	if (!dropping)
		return;
	bool drops = dropping->by_flag;
	FOR_EACH_FILE(other, dropper->set)
		if (dropping->files >> (other - dropper->set->files) & 1)
			drops |= file_extends(dropper->set, other, file) ||
				 !(dropping->files & (own | file->inherits));
	entry->dropped |= drops;
	dropping->matched |= drops;
}

static void apply_to_file(const struct dropper *dropper, struct loaded_file *file)
{
	for (enum list list = 0; list < LIST_EXTENDS; list++) {
		FOR_EACH(entry, &file->content.lists[list]) {
			AUTO_FREE char *text = comparable(dropper, entry->source.text);
			AUTO_FREE char *cited = xasprintf(
				"%s %s",
				list == LIST_PATHS ? rule_kind_name(entry->kind) : entry->key,
				text);

			apply(dropper, text, file, entry);
			apply(dropper, cited, file, entry);
			FOR_EACH(group, &entry->groups) {
				/* A group can be the text of a `write` rule that has been
				 * tightened. */
				AUTO_FREE char *former = xasprintf("write %s", *group);

				apply(dropper, *group, file, entry);
				if (entry->kind == RULE_READ)
					apply(dropper, former, file, entry);
			}
		}
	}
}

static int check_matched(struct dropper *dropper, const char *text, const char *origin,
			 struct error *error)
{
	struct spelling spelling = { .word = text };
	const char *namesake = NULL;

	if (dropping_of(dropper, text)->matched)
		return 0;
	FOR_EACH_FILE(file, dropper->set) {
		FOR_EACH(entry, &file->content.lists[LIST_PATHS]) {
			const char *written = entry->source.text;

			if (text_equal(written, text))
				continue;
			spelling_offer(&spelling, written);
			if (!namesake && text_equal(basename(written), basename(text)))
				namesake = written;
		}
	}
	if (spelling.best || namesake)
		return fail(error, -EINVAL,
			    "%s: no inherited rule is written \"%.200s\"; did you mean \"%.200s\"?",
			    origin, text, spelling.best ?: namesake);
	return fail(error, -EINVAL,
		    "%s: no inherited rule is written \"%.200s\"; copy the rule's text from its "
		    "policy or from `cgfence explain`",
		    origin, text);
}

int policy_set_drop(struct policy_set *set, const struct policy_spec *spec, struct error *error)
{
	struct dropper dropper = { .set = set, .home = spec->home };
	int result = 0;

	FOR_EACH(text, &spec->without)
		dropping_of(&dropper, *text)->by_flag = true;
	FOR_EACH_FILE(file, set)
		FOR_EACH(entry, &file->content.lists[LIST_WITHOUT])
			dropping_of(&dropper, entry->source.text)->files |= UINT64_C(1)
									    << (file - set->files);
	if (!dropper.all.count)
		return 0;
	FOR_EACH_FILE(file, set)
		apply_to_file(&dropper, file);
	FOR_EACH(text, &spec->without)
		result = result ?: check_matched(&dropper, *text, "--without", error);
	FOR_EACH_FILE(file, set)
		FOR_EACH(entry, &file->content.lists[LIST_WITHOUT])
			result = result
					 ?: check_matched(&dropper, entry->source.text,
							  entry->source.origin, error);
	FOR_EACH(dropping, &dropper.all)
		free(*dropping);
	free(dropper.all.items);
	strmap_done(&dropper.by_text);
	return result;
}
