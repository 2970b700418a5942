#include "cgfence/client/access.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cgfence/options/policy_spec.h"
#include "explain/risk.h"

static const struct kind {
	const char *name, *verb, *request_key;
	enum option_id option;
	bool is_path;
} kinds[] = {
	{ "read", "read", "read", OPTION_GRANT_READ, true },
	{ "write", "change", "write", OPTION_GRANT_WRITE, true },
	{ "list", "list the names in", "list", OPTION_GRANT_LIST, true },
	{ "host", "reach", "hosts", OPTION_GRANT_HOST, false },
	{ "socket", "connect to", "sockets", OPTION_GRANT_SOCKET, true },
	{ "listen", "be reached on port", "listen", OPTION_GRANT_LISTEN, false },
};

static const struct kind *find_kind(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (text_equal(name, kinds[i].name))
			return &kinds[i];
	return NULL;
}

int access_from_arguments(const struct arguments *arguments, struct access *ret,
			  struct error *error)
{
	AUTO_FREE char *home = own_home();
	const struct kind *kind = kinds;

	if (__builtin_popcountll(arguments->given & TAKES_ACCESS) != 1)
		return fail(error, -EINVAL,
			    "name exactly one of --read PATH, --write PATH, --list DIR, --host "
			    "DEST, --socket PATH and --listen PORT.");
	while (!option_given(arguments, kind->option))
		kind++;
	const char *value = option_value(arguments, kind->option);
	ret->kind = kind->name;
	if (kind->is_path && !(kind->option == OPTION_GRANT_SOCKET && *value == '@'))
		return path_from_argument(value, home, &ret->target, error);
	ret->target = xstrdup(value);
	return 0;
}

static bool read_access(const json_t *object, const char *key, struct access *ret)
{
	const struct kind *kind = find_kind(json_get_text(object, "access"));

	if (kind)
		*ret = (struct access){ kind->name, json_to_bytes(json_object_get(object, key)) };
	return kind && ret->target;
}

bool access_from_json(const json_t *object, struct access *ret)
{
	return read_access(object, "target", ret);
}

bool access_offered_by(const json_t *event, struct access *ret)
{
	return read_access(event,
			   text_equal(json_get_text(event, "type"), "denial") ? "scope" : "target",
			   ret);
}

const char *access_request_key(const struct access *access)
{
	return find_kind(access->kind)->request_key;
}

char *access_warning(const struct access *access, const struct policy *policy)
{
	struct stat status;
	const bool is_folder = lstat(access->target, &status) == 0 && S_ISDIR(status.st_mode);
	const char *risk = access_risk(policy, access->kind, access->target, is_folder);

	return risk ? xasprintf("Careful: %s.", risk) : NULL;
}

void access_to_json(const struct access *access, json_t *object)
{
	json_object_set_new(object, "access", json_string(access->kind));
	json_object_set_new(object, "target", json_from_bytes(access->target));
}

bool access_equal(const struct access *a, const struct access *b)
{
	return text_equal(a->kind, b->kind) && text_equal(a->target, b->target);
}

char *access_in_words(const struct access *access, const char *home)
{
	AUTO_FREE char *target = path_abbreviate(access->target, home);

	return xasprintf("%s %s", find_kind(access->kind)->verb, target);
}

bool access_covers(const struct access *wide, const struct access *narrow)
{
	const bool only_looks =
		text_equal(narrow->kind, "read") || text_equal(narrow->kind, "list");

	if (!path_beneath(narrow->target, wide->target))
		return false;
	if (text_equal(wide->kind, "write"))
		return only_looks || text_equal(narrow->kind, "write");
	return only_looks && text_equal(wide->kind, "read");
}

bool access_can_widen(const struct access *access)
{
	const char *slash = strrchr(access->target, '/');

	if (text_equal(access->kind, "read") || text_equal(access->kind, "write"))
		return slash && slash != access->target;
	return text_equal(access->kind, "list");
}

void access_widen(struct access *access)
{
	char *slash = strrchr(access->target, '/');

	if (text_equal(access->kind, "list"))
		access->kind = "read";
	else if (slash)
		*slash = '\0';
}

void access_done(struct access *access)
{
	free(TAKE(access->target));
}
