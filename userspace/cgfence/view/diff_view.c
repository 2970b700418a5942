/* A review in words and in JSON. */
#include "base/strmap.h"
#include "base/text.h"
#include "cgfence/commands/copies.h"
#include "cgfence/view/output.h"

#define MOST_OF_A_KIND 20
#define SHORT_ID "%.10s"

const char *change_verb(const struct review *review, const struct change *change)
{
	return !change->after.mode                   ? "deleted"
	       : change_before(review, change)->mode ? "changed"
						     : "added";
}

bool change_is_listed(const struct review *review, const struct change *change)
{
	const mode_t before = change_before(review, change)->mode, after = change->after.mode;
	const struct change *next = change + 1;

	if (!change->selected || change->settled)
		return false;
	return change->conflict || (before && after) || !S_ISDIR(before | after) ||
	       next == review->changes.items + review->changes.count ||
	       !path_beneath(next->path, change->path);
}

/* The checkout's place in the workspace: "" for the one at or above its top. */
static const char *place_of(const struct review *review, const struct extraction *extraction)
{
	const char *inner = path_beneath(extraction->repository->top, review->copy->original);

	return inner && *inner ? inner + 1 : "";
}

static char *prefix_for(const struct review *review, const struct extraction *extraction)
{
	const char *place = place_of(review, extraction);

	return *place ? xasprintf("in %s, ", place) : xstrdup("");
}

static const char *short_name(const char *ref)
{
	return text_after(ref, "refs/heads/") ?: text_after(ref, "refs/tags/") ?: ref;
}

static char *move_in_words(const struct move *move)
{
	const char *what = text_after(move->name, "refs/tags/") ? "tag "
			   : text_after(move->name, "refs/")    ? "branch "
								: "";
	const char *name = short_name(move->name);

	switch (move->kind) {
	case MOVE_CREATE:
		return xasprintf("%s%s is new, at " SHORT_ID, what, name, move->to);
	case MOVE_FORWARD:
		return xasprintf("%s%s moves on to " SHORT_ID, what, name, move->to);
	case MOVE_REWRITE:
		return xasprintf("%s%s is REWRITTEN: it moves to " SHORT_ID ", and your " SHORT_ID
				 " is no longer on it",
				 what, name, move->to, move->from);
	case MOVE_MERGE:
		return xasprintf("%s%s has moved on both sides, and gets a merge commit", what,
				 name);
	default:
		return xasprintf("%s%s comes over as %s, since %s", what, name,
				 short_name(move->target), move->reason);
	}
}

void findings_of_commits(const struct review *review, struct strlist *lines)
{
	FOR_EACH(extraction, &review->extractions) {
		AUTO_FREE char *prefix = prefix_for(review, extraction);

		FOR_EACH(commit, &extraction->commits)
			strlist_adopt(lines,
				      xasprintf("%scommit " SHORT_ID " by %s: %s", prefix,
						commit->id, commit->author, commit->subject));
		FOR_EACH(move, &extraction->moves) {
			AUTO_FREE char *words = move_in_words(move);

			strlist_adopt(lines, xasprintf("%s%s", prefix, words));
		}
		if (extraction->switch_to)
			strlist_adopt(lines, xasprintf("%sthe checkout changes to branch %s",
						       prefix, short_name(extraction->switch_to)));
		if (extraction->has_stash)
			strlist_adopt(lines, xasprintf("stays in the copy: %sthe stash", prefix));
	}
}

/* Counts the lines of each reason, so that a flood of one kind cannot push out another. */
struct tally {
	struct strmap counts;
	bool brief;
	size_t cut;
};

static void add_finding(struct tally *tally, const char *label, const char *path,
			const char *reason, struct strlist *lines)
{
	void **count = strmap_slot(&tally->counts, reason);

	*count = (void *)((uintptr_t)*count + 1);
	if (tally->brief && (uintptr_t)*count > MOST_OF_A_KIND)
		tally->cut++;
	else
		strlist_adopt(lines, xasprintf("%s: %s: %s", label, path, reason));
}

void findings_of_files(const struct review *review, bool brief, struct strlist *lines)
{
	struct tally tally = { .brief = brief };

	FOR_EACH(change, &review->changes) {
		if (!change_is_listed(review, change))
			continue;
		if (change->warning)
			add_finding(&tally, "look twice", change->path, change->warning, lines);
		if (change->withheld)
			add_finding(&tally, "stays in the copy", change->path, change->withheld,
				    lines);
	}
	FOR_EACH(path, &review->specials)
		add_finding(&tally, "left out", *path, "a socket or FIFO", lines);
	if (tally.cut)
		strlist_adopt(lines, xasprintf("and %zu more like these, which `diff --stat` lists",
					       tally.cut));
	strmap_done(&tally.counts);
}

size_t findings_of_conflicts(const struct review *review, struct strlist *lines)
{
	const size_t before = lines->count;

	FOR_EACH(change, &review->changes)
		if (change->conflict)
			strlist_adopt(lines, xasprintf("conflict: %s: %s", change->path,
						       change->conflict));
	FOR_EACH(extraction, &review->extractions) {
		AUTO_FREE char *prefix = prefix_for(review, extraction);

		if (extraction->trouble)
			strlist_adopt(lines,
				      xasprintf("%sthe copy's commits cannot be brought over: %s",
						prefix, extraction->trouble));
	}
	return lines->count - before;
}

void findings_remark(const struct strlist *lines)
{
	FOR_EACH(line, lines) {
		AUTO_FREE char *safe = text_for_terminal(*line);

		fprintf(stderr, "cgfence: %s\n", safe);
	}
}

static json_t *mode_to_json(mode_t mode)
{
	return mode ? json_sprintf("%06o", mode) : json_null();
}

static void print_and_free(json_t *object)
{
	print_json(object);
	json_decref(object);
}

static void print_change(const struct review *review, const struct change *change)
{
	const struct node *before = change_before(review, change);
	const mode_t mode = change->after.mode ?: before->mode;

	print_and_free(json_pack(
		"{ss so ss ss so so so sI sb sI sI ss? ss? ss? ss?}", "type", "file", "path",
		json_from_bytes(change->path), "change", change_verb(review, change), "kind",
		S_ISDIR(mode)   ? "folder"
		: S_ISLNK(mode) ? "symlink"
				: "file",
		"old_mode", mode_to_json(before->mode), "new_mode",
		mode_to_json(change->after.mode), "link", json_from_bytes(change->after.link),
		"size", (json_int_t)change->after.size, "binary", change->binary, "added",
		(json_int_t)change->lines_added, "removed", (json_int_t)change->lines_removed,
		"warning", change->warning, "withheld", change->withheld, "conflict",
		change->conflict, "not_shown", change->not_shown));
}

static void print_extraction(const struct extraction *extraction, json_t *place)
{
	static const char *const kinds[] = { [MOVE_CREATE] = "create",
					     [MOVE_FORWARD] = "forward",
					     [MOVE_REWRITE] = "rewrite",
					     [MOVE_MERGE] = "merge",
					     [MOVE_ASIDE] = "aside" };

	FOR_EACH(commit, &extraction->commits)
		print_and_free(json_pack("{ss sO ss so so}", "type", "commit", "repository", place,
					 "id", commit->id, "author",
					 json_from_bytes(commit->author), "subject",
					 json_from_bytes(commit->subject)));
	FOR_EACH(move, &extraction->moves)
		print_and_free(json_pack("{ss sO so ss so ss? ss so}", "type", "ref", "repository",
					 place, "name", json_from_bytes(move->name), "move",
					 kinds[move->kind], "target", json_from_bytes(move->target),
					 "from", move->from, "to", move->to, "reason",
					 json_from_bytes(move->reason)));
	if (extraction->switch_to || extraction->has_stash || extraction->trouble)
		print_and_free(json_pack("{ss sO so sb so}", "type", "repository", "repository",
					 place, "switch_to", json_from_bytes(extraction->switch_to),
					 "stash", extraction->has_stash, "trouble",
					 json_from_bytes(extraction->trouble)));
}

void findings_print_json(const struct review *review)
{
	FOR_EACH(change, &review->changes)
		if (change_is_listed(review, change))
			print_change(review, change);
	FOR_EACH(path, &review->specials)
		print_and_free(
			json_pack("{ss so}", "type", "special", "path", json_from_bytes(*path)));
	FOR_EACH(extraction, &review->extractions) {
		json_auto_t *place = json_from_bytes(
			*place_of(review, extraction) ? place_of(review, extraction) : ".");

		print_extraction(extraction, place);
	}
}
