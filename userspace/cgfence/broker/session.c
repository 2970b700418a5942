#include "cgfence/broker/session.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "cgfence/limits.h"
#include "rules/find_rule.h"
#include "table/lookup.h"

struct verdict refusal(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *why = xvasprintf(format, arguments);
	va_end(arguments);
	return (struct verdict){ .answer = ANSWER_REFUSED, .why = why };
}

void verdict_done(struct verdict *verdict)
{
	free(verdict->why);
	free(verdict->fact);
}

static bool covers_any(const struct path_rule *rule, const struct strlist *folders)
{
	FOR_EACH(folder, folders)
		if (path_rule_covers(rule, *folder, true))
			return true;
	return false;
}

/* A rule on a whole workspace or git folder, as in `read-only`, means that git too must not. */
static bool can_be_lifted(const struct session *session, const struct path_rule *rule)
{
	return (rule->kind == RULE_PROTECT || rule->kind == RULE_PROTECT_UNLESS_MADE ||
		rule->kind == RULE_DENY) &&
	       rule->source.kind != SOURCE_BUILT_IN && !covers_any(rule, session->starts) &&
	       !covers_any(rule, &session->repositories.stores);
}

int session_set_rules(struct session *session, const json_t *shown, struct error *error)
{
	struct sandbox_rules *rules = &session->rules;
	struct policy rest = { 0 };

	sandbox_rules_done(rules);
	int result = shown_rules_read(shown, &rules->policy, &rules->ceilings, error);
	if (result < 0)
		return result;
	FOR_EACH(rule, &rules->policy.paths)
		if (!can_be_lifted(session, rule) && !rule_reports(rule->kind))
			ARRAY_PUSH(&rest.paths, *rule);
	result = sandbox_rules_compile(rules, &rest, error);
	free(rest.paths.items);
	return result;
}

bool session_may_write(const struct session *session, const char *path, mode_t type)
{
	const struct lookup lookup =
		table_lookup_path(&session->rules.table, &session->rules.mounts, path);
	const unsigned int rights = S_ISDIR(type) ? lookup.cursor.as_folder : lookup.cursor.as_file;

	return !lookup.unknown && rights_verdict(rights, need_for_name(type & S_IFMT)) == 0;
}

bool session_protects(const struct session *session, const char *path)
{
	return find_path_rule(&session->rules.policy, RULE_PROTECT, path, false) != NULL;
}

bool session_denies(const struct session *session, const char *path)
{
	return find_path_rule(&session->rules.policy, RULE_DENY, path, false) != NULL;
}

static bool is_removed(const struct followed *followed)
{
	struct stat status;

	return fstat(followed->fd, &status) < 0 || status.st_nlink == 0;
}

static void drop_removed(struct followed_list *list)
{
	size_t kept = 0;

	FOR_EACH(each, list) {
		if (is_removed(each))
			close_fd(&each->fd);
		else
			list->items[kept++] = *each;
	}
	list->count = kept;
}

int followed_add(struct followed_list *list, int folder, const char *name)
{
	struct stat status;

	if (list->count == LIMIT_FOLLOWED_FILES)
		drop_removed(list);
	if (list->count == LIMIT_FOLLOWED_FILES)
		return -EMFILE;
	AUTO_CLOSE int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	ARRAY_PUSH(list, (struct followed){ TAKE_FD(fd), status.st_dev, status.st_ino });
	return 0;
}

bool followed_has(const struct followed_list *list, dev_t device, ino_t inode)
{
	FOR_EACH(each, list)
		if (each->device == device && each->inode == inode)
			return true;
	return false;
}

char *followed_path(const struct followed *followed)
{
	AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", followed->fd);
	char path[PATH_MAX];

	if (is_removed(followed))
		return NULL;
	const ssize_t length = readlink(link, path, sizeof(path));
	return length < 0 ? xstrdup("a path that is too long to show")
			  : xstrndup(path, (size_t)length);
}

static void followed_list_done(struct followed_list *list)
{
	FOR_EACH(each, list)
		close_fd(&each->fd);
	free(list->items);
}

void session_done(struct session *session)
{
	FOR_EACH(checkout, &session->old_checkouts) {
		free(checkout->top);
		free(checkout->git_dir);
	}
	FOR_EACH(original, &session->originals) {
		free(original->path);
		free(original->top);
	}
	free(session->old_checkouts.items);
	free(session->originals.items);
	followed_list_done(&session->new_checkouts);
	followed_list_done(&session->placed);
	strlist_done(&session->added_remotes);
	sandbox_rules_done(&session->rules);
	repositories_done(&session->repositories);
}
