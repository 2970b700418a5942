#include "cgfence/broker/commits.h"

#include <stdint.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/copy/refs.h"
#include "cgfence/limits.h"

#define SHA1_DIGITS 40

/* Copies the id at the start of `text`. */
static bool take_id(const char *text, char ret[static GIT_ID_BYTES])
{
	const size_t length = text ? strspn(text, "0123456789abcdef") : 0;

	if (length != SHA1_DIGITS && length != GIT_ID_BYTES - 1)
		return false;
	*stpncpy(ret, text, length) = '\0';
	return true;
}

static void enqueue(struct commits *commits, const char *text, size_t horizon)
{
	struct queued_commit commit = { .horizon = horizon };

	if (!take_id(text, commit.id))
		return;
	AUTO_FREE char *fact = xasprintf("foreign %s", commit.id);
	const size_t foreign = record_position(commits->record, fact);
	void **lowest = strmap_slot(&commits->horizons, commit.id);
	if ((foreign && foreign < horizon) || (*lowest && (size_t)*lowest <= horizon))
		return;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a number, never followed. */
	*lowest = (void *)horizon;
	ARRAY_PUSH(&commits->queue, commit);
}

void commits_begin(const struct snapshot *snapshot, const struct record *record,
		   struct commits *ret)
{
	const char *name;
	json_t *value;

	*ret = (struct commits){ .record = record };
	if (record->is_unusable)
		return;
	if (ref_counts(record, refs_branch(snapshot->refs) ?: "HEAD"))
		enqueue(ret, refs_head(snapshot->refs), SIZE_MAX);
	json_object_foreach(snapshot->refs, name, value)
		if (ref_counts(record, name))
			enqueue(ret, json_string_value(value), SIZE_MAX);
	const size_t tips = ret->queue.count;
	for (size_t at = record->facts.count; at && ret->queue.count < tips + LIMIT_EARLIER_TIPS;
	     at--)
		enqueue(ret, text_after(record->facts.items[at - 1], "own "), at);
	ret->limit = ret->queue.count + LIMIT_SEARCHED_COMMITS;
}

bool commits_next_tree(struct commits *commits, struct objects *objects,
		       char ret[static GIT_ID_BYTES])
{
	while (commits->next < commits->queue.count && commits->next < commits->limit) {
		const struct queued_commit commit = commits->queue.items[commits->next++];
		AUTO_BUFFER struct buffer text = { 0 };
		char type[OBJECT_TYPE_BYTES];

		if (!objects_read(objects, commit.id, type, &text))
			continue;
		if (text_equal(type, "tag"))
			enqueue(commits, text_after(text.data, "object "), commit.horizon);
		if (!text_equal(type, "commit") || !take_id(text_after(text.data, "tree "), ret))
			continue;
		for (const char *line = strchrnul(text.data, '\n');
		     (line = text_after(line, "\nparent ")); line = strchrnul(line, '\n'))
			enqueue(commits, line, commit.horizon);
		return true;
	}
	return false;
}

void commits_done(struct commits *commits)
{
	free(commits->queue.items);
	strmap_done(&commits->horizons);
	*commits = (struct commits){ 0 };
}
