#include "policy/env_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/variables.h"
#include "cgfence/limits.h"
#include "policy/dotenv.h"
#include "policy/environment.h"
#include "rules/find_rule.h"
#include "rules/pattern.h"

#define MOST_NAMED 10

/* With these a file would choose what every program loads, or mislead cgfence's parts inside. */
static const char *const reserved[] = {
	"CGFENCE_*", "LD_*", "PATH", "HOME", "TMPDIR", "BASH_ENV", "GIT_CONFIG*", "SSH_AUTH_SOCK",
};

/* What a value was made from. A later one is more secret. */
enum source {
	FROM_NO_SECRET,
	FROM_FILES_SECRET,
	FROM_CALLERS_SECRET,
};

struct merger {
	const struct policy *policy;
	struct strlist own;   /* the caller's variables */
	struct strlist given; /* what the command gets without any file */
	struct strlist read;  /* the files' variables so far */
	/* Names among those, by why they stay out. */
	struct strlist from_files_secret, from_callers_secret;
	struct strlist ignored;
	enum source source; /* of the value that is being read */
};

static void merger_done(struct merger *merger)
{
	strlist_done(&merger->own);
	strlist_done(&merger->given);
	strlist_done(&merger->read);
	strlist_done(&merger->from_files_secret);
	strlist_done(&merger->from_callers_secret);
	strlist_done(&merger->ignored);
}

static bool is_callers_secret(const struct merger *merger, const char *name)
{
	return policy_has_stand_in(merger->policy, name) &&
	       *(variables_get(&merger->own, name) ?: "");
}

/* A long enough secret gets its stand-in wherever it occurs. */
static bool is_files_secret(const struct merger *merger, const char *name, const char *value)
{
	AUTO_FREE char *entry = xasprintf("%s=%s", name, value);

	if (policy_has_stand_in(merger->policy, name))
		return strlen(value) < SHORTEST_REPLACED_SECRET;
	return variables_get(&merger->from_files_secret, name) ||
	       policy_drops_variable(merger->policy, (char *[]){ NULL }, entry);
}

static void note_source(struct merger *merger, enum source source)
{
	merger->source = source > merger->source ? source : merger->source;
}

/* Else HARMLESS=${TOKEN} would bring in what the policy drops. */
static const char *look_up(void *context, const char *name)
{
	struct merger *merger = context;
	const char *given = variables_get(&merger->given, name);
	const char *read = variables_get(&merger->read, name);

	if (given && !is_callers_secret(merger, name))
		return given;
	if (read && !variables_get(&merger->from_callers_secret, name)) {
		if (is_files_secret(merger, name, read))
			note_source(merger, FROM_FILES_SECRET);
		return read;
	}
	if (!read && !variables_get(&merger->own, name))
		return NULL;
	note_source(merger, FROM_CALLERS_SECRET);
	return "";
}

static bool is_reserved(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(reserved); i++)
		if (pattern_name_matches(reserved[i], name))
			return true;
	return false;
}

static void assign(void *context, const char *name, const char *value)
{
	struct merger *merger = context;
	const struct policy *policy = merger->policy;
	const enum source source = merger->source;

	merger->source = FROM_NO_SECRET;
	if (is_reserved(name)) {
		variables_set(&merger->ignored, name, "");
		return;
	}
	/* As with every dotenv library, what is set already stays. */
	if (variables_get(&merger->given, name) || is_callers_secret(merger, name))
		return;
	variables_set(&merger->read, name, value);
	variables_unset(&merger->from_files_secret, name);
	variables_unset(&merger->from_callers_secret, name);
	if (source == FROM_CALLERS_SECRET)
		variables_set(&merger->from_callers_secret, name, "");
	else if (source && !policy_keeps_variable(policy, name) &&
		 !policy_has_stand_in(policy, name))
		variables_set(&merger->from_files_secret, name, "");
}

/* The path had no link when it was judged, and a running sandbox may have made one since. */
static int read_plain_file(const char *path, struct buffer *into)
{
	const struct open_how how = { .flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
				      .resolve = RESOLVE_NO_SYMLINKS };
	AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	return S_ISREG(status.st_mode) ? fd_read_all(fd, LIMIT_ENV_FILE_BYTES, into) : -EINVAL;
}

static bool holds_a_secret(const struct merger *merger, size_t first)
{
	for (size_t i = first; i < merger->read.count; i++) {
		const char *entry = merger->read.items[i];
		AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));

		if (policy_has_stand_in(merger->policy, name) ||
		    policy_drops_variable(merger->policy, (char *[]){ NULL }, entry))
			return true;
	}
	return false;
}

static int read_file(struct merger *merger, const char *path, struct strlist *notes,
		     struct error *error)
{
	const struct dotenv_reader reader = { look_up, assign, merger };
	AUTO_FREE char *shown = path_abbreviate(path, merger->policy->home);
	AUTO_BUFFER struct buffer text = { 0 };
	const size_t before = merger->read.count;
	int result = read_plain_file(path, &text);

	if (result == -EFBIG)
		return fail(error, result,
			    "%s is larger than %d bytes; trim it, or take it out of "
			    "`env.from`",
			    shown, LIMIT_ENV_FILE_BYTES);
	if (result < 0) {
		strlist_adopt(notes, xasprintf("`env.from` leaves out %s: %s", shown,
					       result == -EINVAL ? "it is no regular file"
								 : strerror(-result)));
		return 0;
	}
	result = dotenv_parse(path, &text, &reader, error);
	if (result == 0 && policy_lets_read(merger->policy, path) && holds_a_secret(merger, before))
		strlist_adopt(notes, xasprintf("the sandbox can read the secrets in %s itself; add "
					       "it to `files.deny`",
					       shown));
	return result;
}

static void note_names(const struct strlist *entries, const char *why, struct strlist *notes)
{
	AUTO_STRLIST struct strlist names = { 0 };

	for (size_t i = 0; i < entries->count && i < MOST_NAMED; i++)
		strlist_adopt(&names, xstrndup(entries->items[i], strcspn(entries->items[i], "=")));
	AUTO_FREE char *list = strlist_join(&names, ", ");
	if (names.count)
		strlist_adopt(notes,
			      xasprintf("`env.from` leaves out %s%s: %s", list,
					entries->count > MOST_NAMED ? " and more" : "", why));
}

static void merge(const struct merger *merger, struct strlist *ret)
{
	strlist_add_all(ret, &merger->own);
	FOR_EACH(entry, &merger->read) {
		AUTO_FREE char *name = xstrndup(*entry, strcspn(*entry, "="));

		if (!variables_get(&merger->from_files_secret, name) &&
		    !variables_get(&merger->from_callers_secret, name))
			variables_set(ret, name, *entry + strlen(name) + 1);
	}
	ARRAY_PUSH(ret, NULL);
}

int env_files_read(const struct policy *policy, char *const *own, struct strlist *ret,
		   struct strlist *notes, struct error *error)
{
	AUTO(merger_done) struct merger merger = { .policy = policy };
	int result = 0;

	for (char *const *entry = own; *entry; entry++)
		strlist_add(&merger.own, *entry);
	if (policy->env_from.count)
		policy_environment(policy, own, &merger.given);
	FOR_EACH(path, &policy->env_from)
		result = result ?: read_file(&merger, *path, notes, error);
	if (result < 0)
		return result;
	note_names(&merger.ignored, "only `env.set` may set that", notes);
	note_names(&merger.from_files_secret,
		   "the value is made from a secret of the file. --env NAME lets one in", notes);
	note_names(&merger.from_callers_secret,
		   "the value is made from a variable of yours that the sandbox does not get",
		   notes);
	merge(&merger, ret);
	return 0;
}
