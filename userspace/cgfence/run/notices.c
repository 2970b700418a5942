#include "cgfence/run/notices.h"

#include <inttypes.h>
#include <string.h>

#include "base/deadline.h"
#include "base/sentence.h"
#include "base/text.h"
#include "cgfence/client/access.h"
#include "cgfence/run/screen.h"

#define HINT_PREFIX "cgfence:   "
#define REFILL_MS 3000
#define MOST_HELD_LINES (4 * (size_t)NOTICES_BURST)
#define MOST_REMEMBERED 4096
#define MOST_HUSHED 5
/* Lets the refused program finish its own complaint, which often takes several writes. */
#define SETTLE_MS 60
/* A terminal tells nobody when its modes change. */
#define RETRY_MS 200
#define LAST_WRITE_MS 1000

void notices_init(struct notices *notices, int fd)
{
	*notices = (struct notices){ .async_writer = ASYNC_WRITER_INIT(fd),
				     .due = DEADLINE_NEVER,
				     .allowance = NOTICES_BURST,
				     .refilled = deadline_in(0) };
}

void notices_add_line(struct notices *notices, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *line = xvasprintf(format, arguments);
	va_end(arguments);
	strlist_adopt(&notices->held, sentence_for_terminal(line));
	notices->due = deadline_earlier(notices->due, deadline_in(SETTLE_MS));
}

/* FNV-1a. A collision costs one notice, and the log still has the event. */
static uint64_t fingerprint(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325;

	while (*text)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
	return hash;
}

static bool was_seen(const struct notices *notices, uint64_t print)
{
	FOR_EACH(seen, &notices->seen)
		if (*seen == print)
			return true;
	return false;
}

static bool take_allowance(struct notices *notices)
{
	const int64_t earned = (deadline_in(0) - notices->refilled) / REFILL_MS;
	const int64_t total = notices->allowance + earned;

	notices->refilled += earned * REFILL_MS;
	notices->allowance = total < NOTICES_BURST ? (int)total : NOTICES_BURST;
	if (notices->allowance == 0 || notices->held.count >= MOST_HELD_LINES)
		return false;
	notices->allowance--;
	return true;
}

static void keep_hushed(struct strlist *hushed, const json_t *denial)
{
	const char *message = json_get_text(denial, "message");

	if (!message || !text_equal(json_get_text(denial, "verdict"), "denied") ||
	    strlist_has(hushed, message))
		return;
	if (hushed->count == MOST_HUSHED) {
		free(hushed->items[0]);
		memmove(hushed->items, hushed->items + 1, --hushed->count * sizeof(*hushed->items));
	}
	strlist_add(hushed, message);
}

void notices_add_hushed(struct notices *notices)
{
	if (notices->hushed.count)
		notices_add_line(notices, "cgfence: The command failed. These denials are usually "
					  "harmless, but one may be the cause:");
	FOR_EACH(message, &notices->hushed)
		notices_add_line(notices, HINT_PREFIX "%s", *message);
}

/* A denial's hint has its warning already. */
static char *warning_of(const struct notices *notices, const json_t *event)
{
	AUTO_ACCESS struct access access = { 0 };

	if (!notices->policy || !json_object_get(event, "request") ||
	    !access_from_json(event, &access))
		return NULL;
	return access_warning(&access, notices->policy);
}

void notices_add_event(json_t *event, struct notices *notices)
{
	const char *type = json_get_text(event, "type");
	const bool is_denial = text_equal(type, "denial") || text_equal(type, "lost");
	const bool is_quiet = json_is_true(json_object_get(event, "quiet"));

	if (text_equal(type, "stop"))
		summary_add_stop(&notices->summary, event);
	if (is_quiet)
		keep_hushed(&notices->hushed, event);
	if ((!is_denial && !text_equal(type, "request") && !text_equal(type, "unreachable")) ||
	    is_quiet || json_is_true(json_object_get(event, "refused")))
		return;
	if (is_denial)
		summary_add(&notices->summary, event);
	const char *message = json_get_text(event, "message");
	const char *hint = json_get_text(event, "hint");
	if (!message || was_seen(notices, fingerprint(message)))
		return;
	if (!take_allowance(notices)) {
		notices->left_out += (uint64_t)json_get_integer(event, "count");
		return;
	}
	if (notices->seen.count == MOST_REMEMBERED)
		notices->seen.count = 0;
	ARRAY_PUSH(&notices->seen, fingerprint(message));
	notices_add_line(notices, "cgfence: %s", message);
	AUTO_FREE char *warning = warning_of(notices, event);
	if (warning)
		notices_add_line(notices, HINT_PREFIX "%s", warning);
	if (hint && *hint)
		notices_add_line(notices, HINT_PREFIX "%s", hint);
}

static void show_held(struct notices *notices, enum screen_state state)
{
	FOR_EACH(line, &notices->held) {
		AUTO_BUFFER struct buffer text = { 0 };

		screen_add_line(notices->async_writer.target, state, *line, &text);
		async_writer_write(&notices->async_writer, buffer_text(&text));
	}
	strlist_done(&notices->held);
	notices->due = DEADLINE_NEVER;
}

void notices_tick(struct notices *notices)
{
	if (deadline_left(notices->due) != 0)
		return;
	const enum screen_state state = screen_state(notices->async_writer.target);
	if (state == SCREEN_TAKEN)
		notices->due = deadline_in(RETRY_MS);
	else
		show_held(notices, state);
}

/* A hint to widen a sandbox that has ended would only mislead; the summary has its like. */
static void drop_stale_hints(struct strlist *held)
{
	size_t kept = 0;

	FOR_EACH(line, held) {
		if (text_after(*line, HINT_PREFIX) && strstr(*line, "cgfence allow "))
			free(*line);
		else
			held->items[kept++] = *line;
	}
	held->count = kept;
}

void notices_finish(struct notices *notices, const char *sandbox_name)
{
	AUTO_STRLIST struct strlist closing = { 0 };

	drop_stale_hints(&notices->held);
	if (notices->left_out)
		notices_add_line(notices, "cgfence: Denials not shown here: %" PRIu64 ".",
				 notices->left_out);
	summary_finish(&notices->summary, sandbox_name, &closing);
	if (notices->footer)
		strlist_add(&closing, notices->footer);
	FOR_EACH(line, &closing)
		notices_add_line(notices, "cgfence: %s", *line);
	if (notices->held.count)
		show_held(notices, screen_state(notices->async_writer.target));
	async_writer_finish(&notices->async_writer, LAST_WRITE_MS);
	free(TAKE(notices->seen.items));
	strlist_done(&notices->hushed);
}
