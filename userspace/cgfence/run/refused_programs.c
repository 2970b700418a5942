#include "cgfence/run/refused_programs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/strmap.h"
#include "base/text.h"
#include "cgfence/run/script.h"
#include "policy/environment.h"
#include "policy/survey/paths.h"

#define FOLDER_NAME "/.cgfence-refused"
#define MOST_NAMED 3

struct search {
	struct rule_stack rules;
	struct strlist folders; /* real paths, each once */
	struct strlist pinned;
	char *scripts;
};

static bool is_program(const char *folder, const char *name)
{
	AUTO_FREE char *path = place_join(folder, name);

	return access(path, X_OK) == 0 && place_has(folder, name, S_IFREG);
}

static bool would_be_replaced(const struct search *search, size_t index, const char *name)
{
	bool has_namesake = false;

	for (size_t i = index + 1; !has_namesake && i < search->folders.count; i++)
		has_namesake = is_program(search->folders.items[i], name);
	for (size_t i = 0; has_namesake && i < index; i++)
		if (is_program(search->folders.items[i], name))
			return false;
	return has_namesake && is_program(search->folders.items[index], name);
}

static bool can_start(const struct search *search, const char *path)
{
	AUTO_FREE char *program = realpath(path, NULL);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char line[256] = "", *position;

	if (!program || !rules_let_run(search->rules, program))
		return false;
	if (read(fd, line, sizeof(line) - 1) < 0 || !text_after(line, "#!"))
		return true;
	AUTO_FREE char *interpreter = realpath(strtok_r(line + 2, " \t\n", &position) ?: "", NULL);
	return !interpreter || rules_let_run(search->rules, interpreter);
}

static void pin(struct search *search, const char *program)
{
	AUTO_FREE char *path = place_join(search->scripts, basename(program));
	AUTO_BUFFER struct buffer script = { 0 };

	buffer_add_text(&script, "#!/bin/sh\nexec ");
	script_add_quoted(&script, program);
	buffer_add_text(&script, " \"$@\"\n");
	if (folder_make(search->scripts, 0700) == 0 && file_replace(path, script.data, 0700) == 0)
		strlist_add(&search->pinned, program);
}

static void search_folder(struct search *search, size_t index)
{
	const struct policy *policy = search->rules.policy;
	const char *folder = search->folders.items[index];
	AUTO_FREE char *any = place_join(folder, "any");
	const bool is_users =
		path_beneath(folder, policy->home) || path_beneath(folder, policy->workspace);

	/* The system's folders are long, and their programs lead nowhere else. */
	if (!is_users && rules_let_run(search->rules, any))
		return;
	AUTO_DIR DIR *dir = folder_open(AT_FDCWD, folder);
	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		AUTO_FREE char *path = place_join(folder, entry->d_name);

		if (entry->d_type != DT_DIR && would_be_replaced(search, index, entry->d_name) &&
		    !can_start(search, path))
			pin(search, path);
	}
}

static char *note_on(const struct search *search)
{
	const struct strlist *pinned = &search->pinned;
	AUTO_BUFFER struct buffer names = { 0 };

	for (size_t i = 0; i < pinned->count && i < MOST_NAMED; i++) {
		AUTO_FREE char *name =
			path_abbreviate(pinned->items[i], search->rules.policy->home);

		buffer_printf(&names, "%s%s", i ? ", " : "", name);
	}
	return xasprintf("the rules refuse programs of your PATH, which will fail rather than give "
			 "way to their namesakes: %s%s",
			 names.data, pinned->count > MOST_NAMED ? " and more" : "");
}

void refused_programs_pin(struct rule_stack rules, struct strlist *environment,
			  struct strlist *notes)
{
	char **setting = environment_find(environment, "PATH");
	AUTO_FREE char *entries = setting ? xstrdup(*setting + strlen("PATH=")) : NULL;
	struct search search = { rules, .scripts = xasprintf("%s" FOLDER_NAME, rules.policy->tmp) };

	for (char *rest = entries, *entry; !rules.policy->audit && (entry = strsep(&rest, ":"));) {
		AUTO_FREE char *folder = *entry == '/' ? realpath(entry, NULL) : NULL;

		if (folder && !strlist_has(&search.folders, folder))
			strlist_add(&search.folders, folder);
	}
	for (size_t i = 0; i + 1 < search.folders.count; i++)
		search_folder(&search, i);
	if (setting && search.pinned.count) {
		char *longer = xasprintf("PATH=%s:%s", search.scripts, *setting + strlen("PATH="));

		free(*setting);
		*setting = longer;
		strlist_adopt(notes, note_on(&search));
	}
	strlist_done(&search.folders);
	strlist_done(&search.pinned);
	free(search.scripts);
}
