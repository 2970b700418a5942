#include "ceiling/source.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/expand.h"

#define ONLY_THE_CLIENT "the daemon cannot hold a sandbox to it; put it in a named policy"

/* Why a ceiling cannot have each of these lists. */
static const char *const meaningless[LIST_COUNT] = {
	[LIST_ENV_KEEP] = ONLY_THE_CLIENT,
	[LIST_ENV_DROP] = ONLY_THE_CLIENT,
	[LIST_ENV_SET] = ONLY_THE_CLIENT,
	[LIST_ENV_FROM] = ONLY_THE_CLIENT,
	[LIST_SECRETS] = ONLY_THE_CLIENT,
	[LIST_QUIET] = ONLY_THE_CLIENT,
	[LIST_ARGS] = ONLY_THE_CLIENT,
	[LIST_CACHES] = "only what may be read is taken from them; list that",
	[LIST_CODE_HOST] = "its rules for hosts bound that already; write those",
	[LIST_EXTENDS] = "it stands alone; write the rules out",
	[LIST_WITHOUT] = "it inherits nothing; remove the key",
};

static const char *const list_keys[LIST_COUNT] = {
	[LIST_ENV_KEEP] = "env", [LIST_ENV_DROP] = "env",        [LIST_ENV_SET] = "env",
	[LIST_QUIET] = "quiet",  [LIST_SECRETS] = "secrets",     [LIST_EXTENDS] = "extends",
	[LIST_ARGS] = "args",    [LIST_WITHOUT] = "without",     [LIST_CACHES] = "caches",
	[LIST_ENV_FROM] = "env", [LIST_CODE_HOST] = "code_host",
};

static int check_text(const struct entry *entry, const char *text, struct error *error)
{
	if (strstr(text, "${env:"))
		return fail(error, -EINVAL,
			    "%s: a ceiling cannot use ${env:}, which each user sets; write the "
			    "path out",
			    entry->source.origin);
	if (text_path_set(text) != SET_NONE)
		return fail(error, -EINVAL,
			    "%s: a ceiling takes only ~, ${uid}, ${workspace}, ${tmp} and "
			    "${state}; write "
			    "the path out, or start it with **/",
			    entry->source.origin);
	return 0;
}

static int check_entries(const struct policy_file *file, bool trial, struct error *error)
{
	int result = 0;

	for (enum list list = 0; list < LIST_COUNT; list++)
		if (meaningless[list] && file->lists[list].count)
			return fail(error, -EINVAL, "%s: a ceiling cannot have `%s`, as %s",
				    file->lists[list].items->source.origin, list_keys[list],
				    meaningless[list]);
	for (enum list list = 0; list < LIST_COUNT; list++)
		FOR_EACH(entry, &file->lists[list])
			if (text_equal(entry->source.text, SSH_REMOTES))
				return fail(error, -EINVAL,
					    "%s: a ceiling cannot use " SSH_REMOTES
					    ", which each user sets; name the hosts",
					    entry->source.origin);
	if (trial && file->lists[LIST_LIMITS].count)
		return fail(error, -EINVAL,
			    "%s: `limits` cannot be audited; leave them out of the trial",
			    file->lists[LIST_LIMITS].items->source.origin);
	FOR_EACH(entry, &file->lists[LIST_PATHS]) {
		if (entry->when.count)
			return fail(error, -EINVAL,
				    "%s: a ceiling cannot have `when`, as a user could remove the "
				    "file that it names; leave it out",
				    entry->source.origin);
		if (entry->unless_committed)
			return fail(error, -EINVAL,
				    "%s: a ceiling cannot have `unless_committed`, as a user could "
				    "commit any file; leave it out",
				    entry->source.origin);
		result = result ?: check_text(entry, entry->source.text, error);
		FOR_EACH(except, &entry->except)
			result = result ?: check_text(entry, *except, error);
	}
	return result;
}

static bool states(const struct node *root, const char *section, const char *key)
{
	const struct node *mapping = node_member(root, section);

	return mapping && node_member(mapping, key);
}

static unsigned int unlisted_in(const struct node *root)
{
	return (states(root, "files", "read") ? 0 : UNLISTED_READ) |
	       (states(root, "files", "write") ? 0 : UNLISTED_WRITE) |
	       (states(root, "network", "sockets") ? 0 : UNLISTED_SOCKETS) |
	       (states(root, "network", "allow") ? 0 : UNLISTED_HOSTS) |
	       (states(root, "network", "listen") ? 0 : UNLISTED_LISTEN) |
	       (states(root, "ssh", "login") ? 0 : UNLISTED_SSH_LOGIN) |
	       (states(root, "ssh", "sign") ? 0 : UNLISTED_SSH_SIGN) |
	       (states(root, "gpg", "sign") ? 0 : UNLISTED_GPG_SIGN);
}

int ceiling_node_parse(const struct document *document, const struct node *node, bool trial,
		       struct policy_file *file, struct error *error)
{
	const int result = policy_node_parse(document, node, file, error);

	if (result < 0)
		return result;
	if (file->mode == MODE_AUDIT)
		return fail_at(error, document, node_member(node, "mode"),
			       "a ceiling always blocks; to audit one first, put it under `trial` "
			       "in a bundle, without `mode`");
	if (file->home)
		return fail_at(error, document, node_member(node, "home"),
			       "a ceiling cannot have `home`, as " ONLY_THE_CLIENT);
	file->unlisted = unlisted_in(node);
	return check_entries(file, trial, error);
}

int ceiling_source_parse(const json_t *source, struct policy_file *file, struct error *error)
{
	AUTO_FREE char *name = json_to_bytes(json_object_get(source, "name"));
	AUTO_FREE char *text = json_to_bytes(json_object_get(source, "text"));
	AUTO_DOCUMENT struct document document = { 0 };

	if (!name || !text)
		return fail(error, -EINVAL, "a stored ceiling is damaged");
	return document_parse(name, &(struct buffer){ .data = text, .length = strlen(text) },
			      &document, error)
		       ?: ceiling_node_parse(&document, document.root,
					     json_is_true(json_object_get(source, "trial")), file,
					     error);
}
