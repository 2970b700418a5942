#include "cgfence/author/import_notes.h"

#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

static const struct {
	const char *word;
	size_t room; /* for the rules of one note, in a summary */
} kinds[DIFFERENCES] = {
	[WIDER] = { "wider", 2000 },
	[NARROWER] = { "narrower", 400 },
	[NOT_CARRIED_OVER] = { "not carried over", 400 },
};

static struct note *note_for(struct notes *notes, enum difference kind, const char *why)
{
	FOR_EACH(note, &notes->all)
		if (note->kind == kind && text_equal(note->why, why))
			return note;
	struct note *note = ARRAY_ADD(&notes->all);
	*note = (struct note){ .kind = kind, .why = xstrdup(why) };
	return note;
}

void notes_add(struct notes *notes, enum difference kind, const char *source, const char *why)
{
	struct note *note = note_for(notes, kind, why);
	void **named = strmap_slot(&note->named, source);

	if (!*named)
		strlist_add(&note->sources, *source ? source : "\"\"");
	*named = note->why;
}

static char *render(const struct note *note, size_t room)
{
	struct buffer line = { 0 };
	size_t shown = 0, used = 0;

	buffer_printf(&line, "%s: ", kinds[note->kind].word);
	FOR_EACH(source, &note->sources) {
		const size_t length = strlen(*source);

		used += length + strlen(", ");
		if (shown && used > room)
			break;
		buffer_add_text(&line, shown++ ? ", " : "");
		buffer_add(&line, *source, length > room ? room : length);
		buffer_add_text(&line, length > room ? "..." : "");
	}
	if (shown < note->sources.count)
		buffer_printf(&line, " and %zu more (--json names all)",
			      note->sources.count - shown);
	buffer_printf(&line, ": %s", note->why);
	return buffer_take(&line);
}

void notes_render(const struct notes *notes, bool as_summary, struct strlist *ret)
{
	for (enum difference kind = 0; kind < DIFFERENCES; kind++)
		FOR_EACH(note, &notes->all)
			if (note->kind == kind)
				strlist_adopt(ret, render(note, as_summary ? kinds[kind].room
									   : SIZE_MAX));
}

void notes_done(struct notes *notes)
{
	FOR_EACH(note, &notes->all) {
		free(note->why);
		strlist_done(&note->sources);
		strmap_done(&note->named);
	}
	free(notes->all.items);
	*notes = (struct notes){ 0 };
}
