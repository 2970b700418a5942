#include "cgfenced/report/left.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mounts_json.h"
#include "base/text.h"
#include "cgfenced/core/records.h"
#include "eventlog/denial_record.h"

/* The first of the texts in the file of reported paths. Each text ends with a NUL. */
#define LEFT_FORMAT "1"
#define UNCHECKED_LISTED 10

static struct change_counts *counts_of(const struct sandbox *sandbox)
{
	return &sandbox->daemon->kernel.change_counts[SLOT_OF(sandbox->handle)];
}

static bool remember(struct sandbox *sandbox, const char *path)
{
	struct sandbox_reports *reports = &sandbox->reports;

	if (json_object_get(reports->known_paths, path))
		return false;
	/* What is nested in it is in the outermost's list too, which so bounds them all. */
	if (reports->left_paths.count == LIMIT_LEFT_PATHS ||
	    sandbox_outermost(sandbox)->left_bytes > LIMIT_LEFT_BYTES) {
		counts_of(sandbox)->lost = 1;
		return false;
	}
	reports->known_paths = reports->known_paths ?: json_object();
	json_object_set_new_nocheck(reports->known_paths, path, json_true());
	strlist_add(&reports->left_paths, path);
	sandbox->left_bytes += strlen(path) + 1;
	return true;
}

static void add_path(struct sandbox *sandbox, const char *path)
{
	if (!remember(sandbox, path))
		return;
	AUTO_FREE char *file = record_path(sandbox, "left");
	AUTO_CLOSE int fd = open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	AUTO_BUFFER struct buffer texts = { 0 };

	if (fd >= 0 && lseek(fd, 0, SEEK_END) == 0)
		buffer_add(&texts, LEFT_FORMAT, sizeof(LEFT_FORMAT));
	buffer_add(&texts, path, strlen(path) + 1);
	if (fd < 0 || fd_write_all(fd, texts.data, texts.length) < 0)
		counts_of(sandbox)->lost = 1;
}

static void follow_move(struct sandbox *sandbox, const char *from, const char *to)
{
	const struct strlist *paths = &sandbox->reports.left_paths;

	for (size_t i = 0, count = paths->count; i < count; i++) {
		const char *rest = path_beneath(paths->items[i], from);
		AUTO_FREE char *moved = rest ? xasprintf("%s%s", to, rest) : NULL;

		if (moved)
			add_path(sandbox, moved);
	}
}

/* One of the names that the host has for it, or NULL. */
static char *path_of(const struct mounts *host, const struct denial *record, enum denial_part part)
{
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_FREE char *inner = record_inner_path(record, part);

	if (record->parts[part].device && record->parts[part].whole)
		mounts_names_of(host, record->parts[part].device, inner, &names);
	return names.count ? xstrdup(names.items[0]) : NULL;
}

void left_take_record(struct sandbox *sandbox, const struct denial *record)
{
	AUTO_FREE char *path = path_of(&sandbox->daemon->host, record, PART_TARGET);
	AUTO_FREE char *from = path_of(&sandbox->daemon->host, record, PART_OTHER);

	for (; sandbox; sandbox = sandbox->parent) {
		if (!path || (record->refusal.op == OP_RENAME && !from))
			counts_of(sandbox)->lost = 1;
		if (path && record->refusal.rights)
			add_path(sandbox, path);
		if (path && from)
			follow_move(sandbox, from, path);
	}
}

void left_recall(struct sandbox *sandbox)
{
	AUTO_FREE char *file = record_path(sandbox, "left");
	AUTO_BUFFER struct buffer texts = { 0 };
	const int result = file_read(AT_FDCWD, file, 2 * (size_t)LIMIT_LEFT_BYTES, &texts);

	if (result < 0 || !text_equal(buffer_text(&texts), LEFT_FORMAT)) {
		counts_of(sandbox)->lost |= result != -ENOENT;
		return;
	}
	for (size_t at = sizeof(LEFT_FORMAT); at < texts.length; at += strlen(texts.data + at) + 1)
		remember(sandbox, texts.data + at);
}

static void on_answer(void *context, struct job_result *result)
{
	struct sandbox *sandbox = context;

	sandbox->reports.left_check = NULL;
	sandbox->reports.left = result->code == 0 ? TAKE(result->answer) : NULL;
	daemon_wake(sandbox->daemon);
}

static int on_timeout(UNUSED sd_event_source *source, UNUSED uint64_t now, void *context)
{
	struct sandbox *sandbox = context;

	job_cancel(&sandbox->reports.left_check);
	daemon_wake(sandbox->daemon);
	return 0;
}

static char *make_input(void *context)
{
	const struct sandbox *sandbox = context;
	AUTO_BUFFER struct buffer policies = { 0 };
	struct buffer input = json_line_from(
		json_pack("{so so}", "paths", json_from_strlist(&sandbox->reports.left_paths),
			  "mounts", mounts_to_json(&sandbox->daemon->host)));

	for (const struct sandbox *layer = sandbox; layer; layer = sandbox_next_layer(layer))
		buffer_printf(&policies, "%c%s", layer == sandbox ? '[' : ',',
			      effective_text_of(layer));
	buffer_add_byte(&policies, ']');
	json_line_add(&input, "policies", policies.data);
	json_line_add(&input, "ceilings", ceilings_of(sandbox)->text);
	return buffer_take(&input);
}

void left_check(struct sandbox *sandbox)
{
	const struct job_options options = { HELPER_LEFT,
					     sandbox->owner,
					     .as_user = true,
					     .lane = sandbox->parent
							     ? sandbox_outermost(sandbox)->handle
							     : LANE_USER,
					     .make_input = make_input,
					     .end = on_answer,
					     .context = sandbox };

	if (!sandbox->reports.left_paths.count)
		return;
	sandbox->reports.left_check = job_start(&options);
	timer_set(&sandbox->reports.left_timeout, LIMIT_LEFT_SECONDS * 1000000ULL, on_timeout,
		  sandbox);
}

static json_t *unchecked_members(const struct strlist *paths)
{
	json_t *listed = json_array();

	for (size_t i = 0; i < paths->count && i < UNCHECKED_LISTED; i++)
		json_array_append_new(
			listed, json_pack("{so ss}", "path", json_from_bytes(paths->items[i]),
					  "what", "made or changed, and not looked at since"));
	return json_pack("{so sI sb}", "left", listed, "left_more",
			 (json_int_t)(paths->count - json_array_size(listed)), "left_incomplete",
			 paths->count > 0);
}

bool left_add_to_event(const struct sandbox *sandbox, json_t *event)
{
	json_auto_t *members = json_incref(sandbox->reports.left)
				       ?: unchecked_members(&sandbox->reports.left_paths);
	const json_int_t more = json_get_integer(members, "left_more");
	const bool lost = counts_of(sandbox)->lost;

	/* What the kernel could not report of a nested sandbox is missing from its parent's too. */
	if (lost && sandbox->parent)
		counts_of(sandbox->parent)->lost = 1;
	json_object_set(event, "left", json_object_get(members, "left"));
	if (more)
		json_object_set_new(event, "left_more", json_integer(more));
	if (lost || json_is_true(json_object_get(members, "left_incomplete")))
		json_object_set_new(event, "left_incomplete", json_true());
	return json_array_size(json_object_get(event, "left")) > 0;
}

void left_done(struct sandbox *sandbox)
{
	job_cancel(&sandbox->reports.left_check);
	sd_event_source_disable_unref(sandbox->reports.left_timeout);
	strlist_done(&sandbox->reports.left_paths);
	json_decref(TAKE(sandbox->reports.known_paths));
	json_decref(sandbox->reports.left);
}
