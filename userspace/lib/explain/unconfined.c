#include "explain/unconfined.h"

#include <string.h>

#include "base/text.h"
#include "eventlog/event.h"
#include "explain/reason.h"
#include "rules/find_rule.h"

static char *rule_of(const struct policy *rules, bool audited, const struct strlist *files,
		     const char *typed)
{
	const enum rule_kind kind = audited ? RULE_EXEC_ALLOW : RULE_EXEC_DENY;
	AUTO_FREE char *rooted = xasprintf("%s%s", typed[0] == '/' ? "" : "/", typed);
	const struct path_rule *rule = find_path_rule(rules, kind, rooted, false);

	FOR_EACH(file, files)
		rule = rule ?: find_path_rule(rules, kind, *file, false);
	return xasprintf("%srequire%s%s", audited ? "trial: " : "", rule ? " " : "",
			 rule ? rule->source.text : "");
}

static void add_terminal(json_t *event, const struct refusal *refusal, const struct mounts *host)
{
	AUTO_FREE char *name = xasprintf("/%u", refusal->terminal.number);
	AUTO_STRLIST struct strlist paths = { 0 };

	if (refusal->terminal.device)
		mounts_names_of(host, refusal->terminal.device, name, &paths);
	if (paths.count)
		json_object_set_new(event, "terminal", json_from_bytes(paths.items[0]));
}

void unconfined_describe(json_t *event, const struct denial *denial, const struct policy *rules,
			 const struct mounts *host)
{
	AUTO_STRLIST struct strlist files = { 0 };
	AUTO_STRLIST struct strlist exe = { 0 };
	size_t length;
	const char *text = record_text(denial, &length);
	AUTO_FREE char *typed = xstrndup(text, length);

	record_names(denial, PART_OTHER, &host, 1, &files);
	record_names(denial, PART_EXE, &host, 1, &exe);
	const char *file = files.count ? files.items[0] : typed;
	const char *command = *typed ? typed : file;
	AUTO_FREE char *rule = rule_of(rules, denial->audited, &files, typed);
	AUTO_FREE char *word = text_for_shell(command);
	AUTO_FREE char *hint = xasprintf("cgfence run -- %s", word);

	json_object_set_new(event, "op", json_string("exec"));
	json_object_set_new(event, "target", json_from_bytes(file));
	json_object_set_new(event, "started_as", json_from_bytes(command));
	json_object_set_new(event, "rule", json_from_bytes(rule));
	json_object_set_new(event, "exe", json_from_bytes(exe.count ? exe.items[0] : ""));
	event_say(event, "%s: running %s, because %s.", denial->audited ? "Would block" : "Blocked",
		  command, cause_reason(CAUSE_UNCONFINED).why);
	json_object_set_new(event, "hint", json_string(hint));
	add_terminal(event, &denial->refusal, host);
}
