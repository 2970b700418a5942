#include "eventlog/verify.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "eventlog/reader.h"

#define ATTEMPTS 5

struct walk {
	sha256_function *sha256;
	const struct log_anchor *anchors;
	bool *anchors_met;
	size_t anchor_count;
	struct log_verdict *verdict;

	char *file;
	size_t line;
	/* Where the log has to begin: the oldest archive's name, or 1 if it was never rotated. */
	json_int_t beginning;
	bool trusts_newest; /* false after a line whose hash is itself in doubt */
};

PRINTF_LIKE(5, 6)
static void note(struct walk *walk, const char *kind, json_int_t seq, json_int_t count,
		 const char *format, ...)
{
	struct log_verdict *verdict = walk->verdict;
	va_list arguments;

	*(text_equal(kind, "torn") ? &verdict->torn_lines : &verdict->faults) += 1;
	if (verdict->findings.count == LIMIT_LOG_FINDINGS)
		return;
	va_start(arguments, format);
	ARRAY_PUSH(&verdict->findings,
		   (struct log_finding){ kind, walk->file ? xstrdup(walk->file) : NULL, walk->line,
					 seq, count, xvasprintf(format, arguments) });
	va_end(arguments);
}

static char *describe_gap(json_int_t seq, json_int_t count)
{
	return count == 1 ? xasprintf("event %lld is missing before this line", seq)
			  : xasprintf("events %lld to %lld are missing before this line", seq,
				      seq + count - 1);
}

static void note_dropped(struct walk *walk, json_int_t from, json_int_t until)
{
	AUTO_FREE char *message = describe_gap(from, until - from);

	note(walk, "dropped", from, until - from, "%s", message);
}

/* An event that was missed in its place has only moved. */
static void narrow_gap(struct log_verdict *verdict, struct log_finding *gap)
{
	free(gap->message);
	if (--gap->count) {
		gap->message = describe_gap(++gap->seq, gap->count);
		return;
	}
	free(gap->file);
	const struct log_finding *last = verdict->findings.items + --verdict->findings.count;
	memmove(gap, gap + 1, (size_t)(last - gap) * sizeof(*gap));
	verdict->faults--;
}

static void note_out_of_order(struct walk *walk, json_int_t seq)
{
	FOR_EACH(finding, &walk->verdict->findings)
		if (finding->seq == seq && text_equal(finding->kind, "dropped")) {
			narrow_gap(walk->verdict, finding);
			break;
		}
	note(walk, "reordered", seq, 1, "event %lld comes after event %lld", seq,
	     walk->verdict->newest.seq);
}

static void meet_anchors(struct walk *walk, const struct chain_link *link)
{
	for (size_t i = 0; i < walk->anchor_count; i++) {
		const struct log_anchor *anchor = &walk->anchors[i];

		if (anchor->link.seq != link->seq)
			continue;
		walk->anchors_met[i] = true;
		if (!text_equal(anchor->link.hash, link->hash))
			note(walk, "anchor", link->seq, 1,
			     "%s has another hash for event %lld: it, or one before it, was "
			     "rewritten",
			     anchor->witness, link->seq);
	}
}

static void check_link(struct walk *walk, const struct chain_seal *seal)
{
	const struct chain_link *newest = &walk->verdict->newest;
	const json_int_t seq = seal->link.seq;

	if (text_equal(seal->prev, newest->hash))
		return;
	if (!newest->seq) {
		if (seq > walk->beginning + walk->verdict->torn_lines)
			note_dropped(walk, walk->beginning, seq);
	} else if (seq > newest->seq + 1) {
		note_dropped(walk, newest->seq + 1, seq);
	} else if (walk->trusts_newest) {
		note(walk, "edited", newest->seq, 1,
		     "event %lld does not follow from event %lld: one of them was rewritten", seq,
		     newest->seq);
	}
}

/* Its own number is in doubt, so it is taken for the event that belongs there. */
static void take_edited(struct walk *walk)
{
	struct chain_link *newest = &walk->verdict->newest;

	newest->seq = newest->seq ? newest->seq + 1 : walk->beginning;
	walk->trusts_newest = false;
	note(walk, "edited", newest->seq, 1, "this line does not match its hash");
}

static void take_line(struct walk *walk, const char *line, size_t length)
{
	struct log_verdict *verdict = walk->verdict;
	struct chain_seal seal;

	walk->line++;
	if (!chain_read_seal(line, length, &seal)) {
		json_auto_t *whole = json_loadb(line, length, 0, NULL);

		if (whole)
			note(walk, "unsealed", event_line_seq(line), 1, "this line has no hash");
		else
			note(walk, "torn", event_line_seq(line), 1, "this line is torn");
		return;
	}
	verdict->events++;
	if (!chain_seal_holds(line, length, walk->sha256)) {
		take_edited(walk);
		return;
	}
	meet_anchors(walk, &seal.link);
	/* An edited line may have been an addition, and then its number was never its own. */
	if (seal.link.seq <= verdict->newest.seq && !text_equal(seal.prev, verdict->newest.hash)) {
		note_out_of_order(walk, seal.link.seq);
		return;
	}
	check_link(walk, &seal);
	verdict->first_seq = verdict->first_seq ?: seal.link.seq;
	verdict->newest = seal.link;
	walk->trusts_newest = true;
}

/* The end of the file being written may be a line that is half-way there. */
static int take_file(struct walk *walk, struct log_reader *reader, char *path, bool is_archive)
{
	AUTO_FREE char *owned = path;
	size_t length;
	ssize_t got;

	walk->file = strrchr(owned, '/') + 1;
	walk->line = 0;
	walk->verdict->files += reader->is_open;
	while ((got = log_reader_fill(reader)) > 0 ||
	       (got == 0 && is_archive && log_reader_end_line(reader)))
		for (const char *line; (line = log_reader_line(reader, &length));)
			take_line(walk, line, length);
	if (got == -EBADMSG)
		note(walk, "damaged", walk->verdict->newest.seq + 1, 1,
		     "the file cannot be decompressed past this line");
	walk->file = NULL;
	walk->line = 0;
	return got == -EBADMSG ? 0 : (int)got;
}

static void miss_anchors(struct walk *walk)
{
	for (size_t i = 0; i < walk->anchor_count; i++) {
		const json_int_t seq = walk->anchors[i].link.seq;

		if (!walk->anchors_met[i])
			note(walk, "anchor", seq, 1, "%s has event %lld, but %s",
			     walk->anchors[i].witness, seq,
			     seq > walk->verdict->newest.seq ? "the log ends before it"
			     : seq < walk->beginning ? "the log starts after it; if it was rotated "
						       "out, use a newer one"
						     : "the log does not");
	}
}

static json_int_t newest_of(const struct archives *archives)
{
	return archives->count ? archives->items[archives->count - 1].first : 0;
}

/* -EAGAIN if a rotation came in between. */
static int take_files(struct walk *walk, const char *folder)
{
	AUTO_ARCHIVES struct archives before = { 0 };
	AUTO_ARCHIVES struct archives archives = { 0 };
	AUTO_LOG_READER struct log_reader newest = { 0 };
	int result = archives_list(folder, &before) ?: log_reader_open(&newest, folder, 0);

	if (result < 0 && (result != -ENOENT || !before.count))
		return result;
	result = archives_list(folder, &archives);
	if (result < 0 || newest_of(&before) != newest_of(&archives))
		return result ?: -EAGAIN;
	walk->beginning = archives.count ? archives.items[0].first : 1;
	FOR_EACH(archive, &archives) {
		AUTO_LOG_READER struct log_reader reader = { 0 };

		result = log_reader_open(&reader, folder, archive->first)
				 ?: take_file(
					    walk, &reader,
					    archive_path(folder, archive->first, reader.compressed),
					    true);
		if (result < 0)
			return result == -ENOENT ? -EAGAIN : result;
	}
	return take_file(walk, &newest, xstrdup("/" LOG_FILE_NAME), false);
}

int log_verify(const char *folder, const struct log_anchor *anchors, size_t anchor_count,
	       sha256_function *sha256, struct log_verdict *ret, struct error *error)
{
	int result = -EAGAIN;

	for (int attempt = 0; result == -EAGAIN && attempt < ATTEMPTS; attempt++) {
		AUTO_FREE bool *met = xcalloc(anchor_count + 1, sizeof(*met));
		struct walk walk = { sha256, anchors, met, anchor_count, .verdict = ret };

		log_verdict_done(ret);
		memcpy(ret->newest.hash, CHAIN_ORIGIN, sizeof(ret->newest.hash));
		result = take_files(&walk, folder);
		if (result == 0)
			miss_anchors(&walk);
	}
	if (result == -EAGAIN)
		return fail(error, result,
			    "the log in %s is rotated faster than it can be read. Verify a copy",
			    folder);
	return result < 0 ? fail(error, result, "cannot read the log in %s: %s%s", folder,
				 strerror(-result), result == -EACCES ? ". Use sudo" : "")
			  : 0;
}

void log_verdict_done(struct log_verdict *verdict)
{
	FOR_EACH(finding, &verdict->findings) {
		free(finding->file);
		free(finding->message);
	}
	free(verdict->findings.items);
	*verdict = (struct log_verdict){ 0 };
}
