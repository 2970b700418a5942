#include "cgfence/author/importer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "cgfence/author/import_needs.h"
#include "cgfence/author/tool.h"
#include "cgfence/limits.h"
#include "explain/evaluator.h"
#include "policy/resolve/agent.h"

#define CLAUDE_FOLDER "${env:CLAUDE_CONFIG_DIR:-~/.claude}"
#define CODEX_FOLDER "${env:CODEX_HOME:-~/.codex}"

static const struct import_format formats[] = {
	{
		.name = "claude",
		.preset = "claude-code",
		.is_like_srt = true,
		.convert = import_claude,
		.command = "claude",
		.folder = CLAUDE_FOLDER,
		.settings = { "${env:CLAUDE_CONFIG_DIR:-~}/.claude.json",
			      CLAUDE_FOLDER "/.config.json", CLAUDE_FOLDER "/settings.json",
			      ".claude/settings.json", ".claude/settings.local.json" },
	},
	{ .name = "srt", .preset = "base", .is_like_srt = true, .convert = import_srt },
	{
		.name = "codex",
		.preset = "codex",
		.is_toml = true,
		.convert = import_codex,
		.command = "codex",
		.folder = CODEX_FOLDER,
		.settings = { CODEX_FOLDER "/config.toml", CODEX_FOLDER "/environments.toml",
			      CODEX_FOLDER "/rules", CODEX_FOLDER "/agents", ".codex/config.toml" },
	},
};

/* As `run` would for the agent. */
static int resolve(const struct import *import, const char *policy, struct policy *ret,
		   struct strlist *notes, struct error *error)
{
	AUTO_POLICY_SPEC struct policy_spec spec = { .home = xstrdup(import->home),
						     .tmp = xstrdup(SCRATCH_STEM "XXXXXX"),
						     .uid = getuid() };
	const char *search_path = NULL;

	/* Whoever imports in the home means to use the policy in a project. */
	spec.workspace = path_beneath(import->home, import->workspace)
				 ? path_graft(import->home, "/project")
				 : xstrdup(import->workspace);
	for (char *const *entry = import->environment; entry && *entry; entry++) {
		if (strchr(*entry, '='))
			strlist_add(&spec.environment, *entry);
		search_path = search_path ?: text_after(*entry, "PATH=");
	}
	if (import->format->command)
		spec.command = program_on_path(import->format->command, search_path);
	strlist_add(&spec.policies, policy);
	return policy_resolve(&spec, ret, notes, error);
}

/* What follows the "FILE:LINE:COLUMN: " of a message about `file`, or else NULL. */
static const char *message_about(const char *file, const char *text)
{
	const char *rest = text_after(text, file);

	return rest && strchr(rest, ' ') ? strchr(rest, ' ') + 1 : NULL;
}

/* Loads the draft, since links and the size of its automata can still make a rule fail. */
static void try_draft(struct import *import)
{
	AUTO_FREE char *text = draft_render(&import->draft);
	AUTO_CLOSE int fd = memory_file(text);
	AUTO_FREE char *file = xasprintf("/proc/self/fd/%d", fd);
	AUTO_STRLIST struct strlist notes = { 0 };
	AUTO_POLICY struct policy policy = { 0 };
	struct error error;

	if (resolve(import, file, &policy, &notes, &error) < 0 || judge_policy(&policy, &error) < 0)
		import_lose(import, message_about(file, error.text) ?: error.text,
			    "until that is mended, the policy does not load");
	needs_spare_git(import, &policy);
	FOR_EACH(note, &notes)
		if (!strstr(*note, " has no effect: "))
			import_note(import, NARROWER, message_about(file, *note),
				    "as things are on this machine");
}

static void add_notes(struct import *import)
{
	size_t bytes = import->bytes;

	notes_render(&import->notes, false, &import->report);
	notes_render(&import->notes, true, &import->summary);
	for (size_t i = 0; i < import->report.count; i++) {
		AUTO_FREE char *shown = text_for_terminal(import->report.items[i]);
		const bool fits = bytes + strlen(shown) < MOST_OF(LIMIT_POLICY_BYTES);

		strlist_add(&import->draft.postscript,
			    (fits ? &import->report : &import->summary)->items[i]);
		bytes += fits ? strlen(shown) : 0;
	}
}

int import_file(struct import *import, const char *format, struct error *error)
{
	AUTO_STRLIST struct strlist unused = { 0 };
	json_auto_t *settings = NULL;

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (text_equal(format, formats[i].name))
			import->format = &formats[i];
	if (!import->format)
		return fail(error, -ENOEXEC, "there is no format `%s`; use claude, srt or codex",
			    format);
	const int result =
		settings_read(import->path, import->format->is_toml, &settings, error)
			?: resolve(import, import->format->preset, &import->preset, &unused, error);
	if (result < 0)
		return result;
	AUTO_FREE char *shown = path_abbreviate(import->path, import->home);
	strlist_adopt(&import->draft.preamble, xasprintf("Imported from %s.", shown));
	import_add(import, PART_EXTENDS, import->format->preset, NULL);
	if (import->format->command)
		import_note(import, WIDER, import->format->preset,
			    "the agent itself is confined too, so this preset adds its hosts, key "
			    "and state");
	import->format->convert(import, settings);
	/* In this order, a full policy loses grants rather than restrictions. */
	import_put_restrictions(import);
	import_put_hosts(import);
	import_put_grants(import);
	try_draft(import);
	add_notes(import);
	return 0;
}

void import_done(struct import *import)
{
	draft_done(&import->draft);
	strlist_done(&import->report);
	strlist_done(&import->summary);
	policy_done(&import->preset);
	notes_done(&import->notes);
	FOR_EACH(rule, &import->paths) {
		held_path_done(*rule);
		free(*rule);
	}
	free(import->paths.items);
	strmap_done(&import->paths_by_key);
	FOR_EACH(host, &import->hosts) {
		free(host->text);
		free(host->source);
	}
	free(import->hosts.items);
	strlist_done(&import->model_servers);
}
