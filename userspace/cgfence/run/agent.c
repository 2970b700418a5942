/*
 * Both agents' own sandboxes make mount points at names that `base` protects. Every shell command
 * then fails while the agent still exits 0, so those sandboxes have to be off.
 */
#include "cgfence/run/agent.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "policy/resolve/agent.h"

#define HOOK_COMMAND(agent) "\"$" PROGRAM_VARIABLE "\" hook " agent

/* Codex skips a hook unless it is told this digest of it, which `hooks/list` of its app-server
 * gives. */
#define CODEX_HOOK                                                                                 \
	"hooks.PostToolUse=[{matcher=\"*\",hooks=[{type=\"command\",command='" HOOK_COMMAND(       \
		"codex") "'}]}]"
#define CODEX_HOOK_TRUST                                                                           \
	"hooks.state={\"/<session-flags>/config.toml:post_tool_use:0:0\"={trusted_hash="           \
	"\"sha256:de0a41457e6c32864507e7bc469d899cec6398605415a1922f09f5a8bddac04a\"}}"
#define CODEX_NO_SANDBOX "danger-full-access"

void words_insert(struct strlist *words, size_t at, const char *word)
{
	strlist_add(words, word);
	char *added = words->items[words->count - 1];
	memmove(&words->items[at + 1], &words->items[at], (words->count - 1 - at) * sizeof(char *));
	words->items[at] = added;
}

static void replace_word(struct strlist *words, size_t at, char *word)
{
	free(words->items[at]);
	words->items[at] = word;
}

/* Where an option's value is: in which word, and after how many of its bytes. */
struct place {
	size_t word, offset;
};

/* Finds the next `FLAG VALUE` or `FLAG=VALUE` after `place`. */
static bool next_value(const struct strlist *words, const char *flag, struct place *place)
{
	for (size_t i = place->word + 1; i < words->count && !text_equal(words->items[i], "--");
	     i++) {
		const char *rest = text_after(words->items[i], flag);

		if (rest && (*rest == '=' || (!*rest && i + 1 < words->count))) {
			*place = *rest ? (struct place){ i, strlen(flag) + 1 }
				       : (struct place){ i + 1, 0 };
			return true;
		}
	}
	return false;
}

static const char *value_at(const struct strlist *words, struct place place)
{
	return words->items[place.word] + place.offset;
}

static void set_value(struct strlist *words, struct place place, const char *value)
{
	replace_word(words, place.word,
		     xasprintf("%.*s%s", (int)place.offset, words->items[place.word], value));
}

static json_t *member_or_new(json_t *object, const char *key, json_t *fresh)
{
	const json_t *present = json_object_get(object, key);

	if (present && json_typeof(present) == json_typeof(fresh))
		json_decref(fresh);
	else
		json_object_set_new(object, key, fresh);
	return json_object_get(object, key);
}

static void add_claude_settings(json_t *settings, bool enforcing)
{
	static const char *const events[] = { "PostToolUse", "PostToolUseFailure" };
	json_t *hooks = member_or_new(settings, "hooks", json_object());

	for (size_t i = 0; i < COUNT_OF(events); i++)
		json_array_append_new(member_or_new(hooks, events[i], json_array()),
				      json_pack("{s:s,s:[{s:s,s:s}]}", "matcher", "*", "hooks",
						"type", "command", "command",
						HOOK_COMMAND("claude")));
	/* It would write a desktop entry that starts Claude Code unconfined. */
	json_object_set_new(settings, "disableDeepLinkRegistration", json_string("disable"));
	if (enforcing)
		json_object_set_new(member_or_new(settings, "sandbox", json_object()), "enabled",
				    json_false());
}

/* Inside, these would change a copy or fail, and through a shim that is easily overlooked. */
static void note_if_managing(const struct strlist *words, struct strlist *notes)
{
	static const char *const commands[] = { "mcp", "plugin", "update", "install" };

	for (size_t i = 0; words->count > 1 && i < COUNT_OF(commands); i++)
		if (text_equal(words->items[1], commands[i]))
			strlist_adopt(notes, xasprintf("`%s` can change nothing of yours in a "
						       "sandbox. For that, run %s directly",
						       commands[i], words->items[0]));
}

/* Only the last --settings counts, so ours are merged into the user's own. */
static void adapt_claude(struct strlist *words, bool enforcing, struct strlist *notes)
{
	struct place last = { 0 };

	while (next_value(words, "--settings", &last))
		continue;
	const char *given = last.word ? value_at(words, last) : "{}";
	json_auto_t *settings = json_loads(given, 0, NULL);
	if (!json_is_object(settings)) {
		/* A file is not read on its behalf: that would carry its content past the policy.
		 */
		strlist_adopt(notes,
			      xasprintf("--settings %s takes the place of cgfence's own, so the "
					"model is not told of denials, and Claude Code's own "
					"sandbox must be off in that file",
					given));
		return;
	}
	add_claude_settings(settings, enforcing);
	AUTO_FREE char *text = json_dumps(settings, JSON_COMPACT);
	if (last.word) {
		set_value(words, last, text);
	} else {
		words_insert(words, 1, text);
		words_insert(words, 1, "--settings");
	}
	if (enforcing)
		strlist_add(notes,
			    "Claude Code's own sandbox is off, as cgfence confines all of it");
}

static void add_codex_setting(struct strlist *words, const char *setting)
{
	words_insert(words, 1, setting);
	words_insert(words, 1, "-c");
}

/* --approve-for-me is this setting, and also switches the sandbox on whatever else is said. */
static void spell_out_review(struct strlist *words)
{
	for (size_t i = 1; i < words->count && !text_equal(words->items[i], "--"); i++)
		if (text_equal(words->items[i], "--approve-for-me"))
			replace_word(words, i,
				     xstrdup("--config=approvals_reviewer=\"auto_review\""));
}

static void adapt_codex(struct strlist *words, bool enforcing, struct strlist *notes)
{
	static const struct {
		const char *flag, *prefix;
	} flags[] = { { "-s", "" },
		      { "--sandbox", "" },
		      { "-c", "sandbox_mode=" },
		      { "--config", "sandbox_mode=" } };
	bool stays_on = !enforcing;

	for (size_t i = 0; enforcing && i < COUNT_OF(flags); i++)
		for (struct place place = { 0 }; next_value(words, flags[i].flag, &place);) {
			const char *mode =
				text_after(value_at(words, place), flags[i].prefix) ?: "";
			AUTO_FREE char *off = xasprintf("%s" CODEX_NO_SANDBOX, flags[i].prefix);

			stays_on |= strstr(mode, "read-only") != NULL;
			if (strstr(mode, "workspace-write"))
				set_value(words, place, off);
		}
	if (enforcing)
		spell_out_review(words);
	/* The shared server would run the commands outside the sandbox, or be refused. */
	if (!strlist_has(words, "--no-daemon"))
		words_insert(words, 1, "--no-daemon");
	add_codex_setting(words, CODEX_HOOK_TRUST);
	add_codex_setting(words, CODEX_HOOK);
	if (stays_on)
		return;
	add_codex_setting(words, "sandbox_mode=\"" CODEX_NO_SANDBOX "\"");
	strlist_add(notes, "Codex's own sandbox is off, as cgfence confines all of it");
}

bool agent_adapt(struct strlist *words, bool enforcing, struct strlist *notes)
{
	const char *slash = strrchr(words->items[0], '/');
	const char *name = slash ? slash + 1 : words->items[0];

	if (agent_named(name))
		note_if_managing(words, notes);
	if (text_equal(name, "claude"))
		adapt_claude(words, enforcing, notes);
	else if (text_equal(name, "codex"))
		adapt_codex(words, enforcing, notes);
	else
		return text_equal(name, "gemini");
	return true;
}
