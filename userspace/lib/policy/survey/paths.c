#include "policy/survey/paths.h"

#include <string.h>

#include "base/text.h"

char *place_join(const char *folder, const char *path)
{
	if (path[0] == '/')
		return xstrdup(path);
	return xasprintf("%s/%s", text_equal(folder, "/") ? "" : folder, path);
}

char *place_parent(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash != path ? xstrndup(path, (size_t)(slash - path)) : xstrdup("/");
}

bool place_has(const char *folder, const char *name, mode_t type)
{
	AUTO_FREE char *path = place_join(folder, name);
	struct stat status;

	return (type == S_IFLNK ? lstat : stat)(path, &status) == 0 &&
	       (status.st_mode & S_IFMT) == type;
}

bool place_is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}
