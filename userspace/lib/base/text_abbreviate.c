/* Paths as they are shown to a person. */
#include "base/text.h"

char *path_abbreviate(const char *path, const char *home)
{
	const char *rest = home && home[0] && home[1] ? path_beneath(path, home) : NULL;

	return rest ? xasprintf("~%s", rest) : xstrdup(path);
}
