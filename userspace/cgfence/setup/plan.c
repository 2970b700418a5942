#include "cgfence/setup/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define TEXT_BYTES (16 << 20)

int plan_read_file(const char *path, char **ret, struct error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const int result = file_read(AT_FDCWD, path, TEXT_BYTES, &text);

	if (result == -ENOENT)
		return 0;
	if (result < 0)
		return fail(error, result, "cannot read %s: %s", path, strerror(-result));
	if (strlen(buffer_text(&text)) != text.length)
		return fail(error, -EINVAL, "%s holds a NUL byte. Save it as UTF-8", path);
	*ret = buffer_take(&text);
	return 0;
}

void plan_change_file(struct plan *plan, const char *path, const char *before, const char *after)
{
	if (text_equal(before, after))
		return;
	ARRAY_PUSH(&plan->files,
		   (struct file_change){ xstrdup(path), before ? xstrdup(before) : NULL,
					 after ? xstrdup(after) : NULL });
}

void plan_add_command(struct plan *plan, const char *const *words)
{
	struct strlist *command = ARRAY_ADD(&plan->commands);

	for (; *words; words++)
		strlist_add(command, *words);
	ARRAY_PUSH(command, NULL);
}

bool plan_is_empty(const struct plan *plan)
{
	return !plan->files.count && !plan->commands.count;
}

static void split_lines(const char *text, struct strlist *ret)
{
	AUTO_FREE char *copy = xstrdup(text ?: "");

	for (char *rest = copy, *line; (line = strsep(&rest, "\r\n"));)
		if (*line)
			strlist_add(ret, line);
}

static void describe_lines_only_in(const char *text, const char *other, char sign,
				   struct strlist *lines)
{
	AUTO_STRLIST struct strlist own = { 0 };
	AUTO_STRLIST struct strlist others = { 0 };

	split_lines(text, &own);
	split_lines(other, &others);
	FOR_EACH(line, &own)
		if (!strlist_has(&others, *line))
			strlist_adopt(lines, xasprintf("  %c %s", sign, *line));
}

static void describe_file(const struct file_change *change, struct strlist *lines)
{
	if (!change->after) {
		strlist_adopt(lines, xasprintf("Remove %s", change->path));
		return;
	}
	strlist_adopt(lines, xasprintf("%s %s:", change->before ? "Edit" : "Create", change->path));
	describe_lines_only_in(change->before, change->after, '-', lines);
	describe_lines_only_in(change->after, change->before, '+', lines);
}

void plan_describe(const struct plan *plan, struct strlist *lines)
{
	FOR_EACH(change, &plan->files)
		describe_file(change, lines);
	FOR_EACH(command, &plan->commands) {
		AUTO_BUFFER struct buffer line = { 0 };

		buffer_printf(&line, "Run: %s", basename(command->items[0]));
		for (char *const *word = command->items + 1; *word; word++)
			buffer_printf(&line, " %s", *word);
		strlist_adopt(lines, buffer_take(&line));
	}
}

void plan_done(struct plan *plan)
{
	FOR_EACH(change, &plan->files) {
		free(change->path);
		free(change->before);
		free(change->after);
	}
	FOR_EACH(command, &plan->commands)
		strlist_done(command);
	free(plan->files.items);
	free(plan->commands.items);
	strlist_done(&plan->outputs);
	*plan = (struct plan){ 0 };
}
