#include "cgfence/author/learn.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "explain/generalize.h"
#include "explain/risk.h"
#include "policy/parse/load.h"

#define MOST_WITHHELD 50

static void add_once(struct lesson *lesson, struct strlist *list, char *text)
{
	AUTO_FREE char *key = xasprintf("%p%s", (void *)list, text);
	void **seen = strmap_slot(&lesson->seen, key);

	if (*seen)
		free(text);
	else
		strlist_adopt(list, text);
	*seen = lesson;
}

static void withhold(struct lesson *lesson, const char *op, const char *target, const char *why)
{
	AUTO_FREE char *shown = path_abbreviate(target, lesson->home);

	add_once(lesson, &lesson->withheld, xasprintf("%s %s: %s", op, shown, why));
}

static void add_path(struct lesson *lesson, const char *op, const char *path)
{
	const struct surroundings surroundings = { lesson->home, lesson->workspace };
	const bool reads = text_equal(op, "read") || text_equal(op, "exec");
	struct stat status;
	const bool exists = stat(path, &status) == 0, is_folder = exists && S_ISDIR(status.st_mode);

	if (path_looks_like_a_credential(path)) {
		add_once(lesson, &lesson->credentials, xstrdup(path));
		withhold(lesson, op, path, "it looks like a credential");
		return;
	}
	AUTO_FREE char *text = generalize_volatile(&surroundings, path);
	if (is_folder && folder_is_shared(&surroundings, path))
		add_once(lesson, reads ? &lesson->listed : &lesson->made, TAKE(text));
	else if (reads)
		add_once(lesson, &lesson->read, TAKE(text));
	else if (is_folder || text_equal(op, "write") || text_equal(op, "attr") ||
		 strlen(text) != strlen(path))
		add_once(lesson, &lesson->write, TAKE(text));
	else
		add_once(lesson, &lesson->write, generalize_to_folder(&surroundings, text));
}

static void add_denial(struct lesson *lesson, const char *op, const char *target, const char *rule)
{
	const struct surroundings surroundings = { lesson->home, lesson->workspace };
	const bool connects = text_equal(op, "connect") || text_equal(op, "send");
	const char *port = strrchr(target, ':');
	AUTO_FREE char *why = xasprintf("the rule `%s` forbids it", rule);

	if (!text_equal(rule, "default"))
		withhold(lesson, op, target,
			 text_equal(rule, "built in") ? "no policy can allow it" : why);
	else if (connects && target[0] == '/')
		add_once(lesson, &lesson->sockets, generalize_volatile(&surroundings, target));
	else if (connects && target[0] == '@')
		add_once(lesson, &lesson->sockets, xstrdup(target));
	else if (connects)
		add_once(lesson, &lesson->hosts,
			 text_after(target, "127.0.0.1:") || text_after(target, "[::1]:")
				 ? xasprintf("localhost%s", port)
				 : xstrdup(target));
	else if (text_equal(op, "resolve"))
		add_once(lesson, &lesson->lookups, xstrdup(target));
	else if (text_equal(op, "listen"))
		add_once(lesson, &lesson->ports, xstrdup(port ? port + 1 : target));
	else if (target[0] == '/')
		add_path(lesson, op, target);
	else
		withhold(lesson, op, target, "write its rule yourself");
}

void lesson_add(struct lesson *lesson, const json_t *event)
{
	const char *type = json_get_text(event, "type"), *op = json_get_text(event, "op");
	AUTO_FREE char *target = json_to_bytes(json_object_get(event, "target"));
	AUTO_FREE char *rule = json_to_bytes(json_object_get(event, "rule"));

	if (text_equal(type, "start")) {
		const struct lesson fresh = { .home = lesson->home, .uid = lesson->uid };

		lesson_done(lesson);
		*lesson = fresh;
		lesson->workspace = json_to_bytes(json_object_get(event, "workspace"));
		lesson->policy = json_to_bytes(json_object_get(event, "policy"));
		lesson->audited = text_equal(json_get_text(event, "mode"), "audit");
	} else if (text_equal(type, "lost")) {
		lesson->lost += json_get_integer(event, "count");
	} else if (text_equal(type, "denial") && lesson->workspace && op && target && rule &&
		   !json_is_true(json_object_get(event, "quiet"))) {
		add_denial(lesson, op, target, rule);
		/* Only one end of a move is reported, and the other may need a rule too. */
		AUTO_FREE char *other = json_to_bytes(json_object_get(event, "to"));
		if (other && text_equal(rule, "default") &&
		    !path_beneath(other, lesson->workspace) && !text_after(other, "/tmp/"))
			add_denial(lesson, op, other, rule);
	}
}

struct writer {
	const struct lesson *lesson;
	struct draft *draft;
	struct strlist *warnings;
};

static char *portable(const struct lesson *lesson, const char *text)
{
	AUTO_FREE char *runtime = xasprintf("/run/user/%u", lesson->uid);
	const char *rest = path_beneath(text, runtime);

	return rest ? xasprintf("/run/user/${uid}%s", rest) : path_abbreviate(text, lesson->home);
}

static void put(const struct writer *writer, enum part part, const char *text, bool is_alone,
		const char *comment)
{
	AUTO_FREE char *written = portable(writer->lesson, text);
	AUTO_STRLIST struct strlist except = { 0 };
	struct error error;

	if (is_alone)
		strlist_adopt(&except, xasprintf("%s/*", text_equal(written, "/") ? "" : written));
	if (draft_add_rule(writer->draft, part, written, &except, comment, &error) < 0)
		strlist_adopt(writer->warnings, xasprintf("%s: %s", written, error.text));
}

static bool any_covers(const struct strlist *texts, const char *path)
{
	FOR_EACH(text, texts)
		if (text_covers_path(*text, path))
			return true;
	return false;
}

static void put_paths(const struct writer *writer, const struct lesson *lesson)
{
	FOR_EACH(text, &lesson->read)
		if (!any_covers(&lesson->write, *text))
			put(writer, PART_READ, *text, false, NULL);
	FOR_EACH(text, &lesson->listed)
		put(writer, PART_READ, *text, true, "the list of names only");
	FOR_EACH(text, &lesson->write)
		put(writer, PART_WRITE, *text, false,
		    strstr(*text, "/bin/") || text_equal(basename(*text), "bin")
			    ? "take care: what is put here may be run outside"
			    : NULL);
	FOR_EACH(text, &lesson->made)
		put(writer, PART_WRITE, *text, true, "the folder itself only");
	FOR_EACH(path, &lesson->credentials) {
		if (!any_covers(&lesson->read, *path) && !any_covers(&lesson->write, *path))
			continue;
		AUTO_FREE char *text = literal_as_text(*path);
		put(writer, PART_DENY, text, false, "it looks like a credential");
	}
}

static void put_network(const struct writer *writer, const struct lesson *lesson)
{
	FOR_EACH(host, &lesson->hosts)
		put(writer, PART_ALLOW_HOST, *host, false, NULL);
	FOR_EACH(name, &lesson->lookups) {
		AUTO_FREE char *with_port = xasprintf("%s:", *name);
		bool was_reached = false;

		FOR_EACH(host, &lesson->hosts)
			was_reached |= text_after(*host, with_port) != NULL;
		/* A lookup is the sandbox's own word, and must not turn into a wildcard. */
		if (!was_reached && !strchr(*name, '*'))
			put(writer, PART_ALLOW_HOST, *name, false,
			    "looked up only, so its port is a guess");
	}
	FOR_EACH(port, &lesson->ports)
		put(writer, PART_LISTEN, *port, false, NULL);
	FOR_EACH(socket, &lesson->sockets)
		put(writer, PART_SOCKETS, *socket, false,
		    "take care: what listens here acts outside");
}

/* The events have only the policies' names, and a file's name does not say where it was. */
static void put_policies(const struct writer *writer, const struct lesson *lesson)
{
	AUTO_FREE char *names = xstrdup(lesson->policy ?: "base");

	for (char *rest = names, *name; (name = strsep(&rest, "+"));) {
		if (policy_name_exists(lesson->home, name))
			put(writer, PART_EXTENDS, name, false, NULL);
		else
			strlist_adopt(writer->warnings,
				      xasprintf("the policy %s was a file: use this one beside it",
						name));
	}
}

void lesson_draft(struct lesson *lesson, struct draft *draft, struct strlist *warnings)
{
	const struct surroundings surroundings = { lesson->home, lesson->workspace };
	const struct writer writer = { lesson, draft, warnings };

	generalize_paths(&surroundings, &lesson->read);
	generalize_paths(&surroundings, &lesson->write);
	strlist_add(&draft->preamble,
		    "What the job did beyond its policy and flags. Read it before you use it.");
	put_policies(&writer, lesson);
	put_paths(&writer, lesson);
	put_network(&writer, lesson);
	if (!lesson->audited)
		strlist_add(
			warnings,
			"it did not run with --audit, so it may have stopped at the first block");
	if (lesson->lost)
		strlist_adopt(warnings, xasprintf("%lld denials were lost: run it again under this "
						  "policy with --audit",
						  lesson->lost));
	for (size_t i = 0; i < lesson->withheld.count && i < MOST_WITHHELD; i++)
		strlist_adopt(warnings, xasprintf("not granted: %s", lesson->withheld.items[i]));
	if (lesson->withheld.count > MOST_WITHHELD)
		strlist_adopt(warnings,
			      xasprintf("not granted: %zu more, which `cgfence events` shows",
					lesson->withheld.count - MOST_WITHHELD));
	strlist_add_all(&draft->postscript, warnings);
}

void lesson_done(struct lesson *lesson)
{
	struct strlist *const lists[] = { &lesson->read,    &lesson->write, &lesson->listed,
					  &lesson->made,    &lesson->hosts, &lesson->lookups,
					  &lesson->sockets, &lesson->ports, &lesson->credentials,
					  &lesson->withheld };

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		strlist_done(lists[i]);
	strmap_done(&lesson->seen);
	free(TAKE(lesson->workspace));
	free(TAKE(lesson->policy));
}
