#include "cgfence/view/dropped.h"

#include "base/text.h"

char *dropped_in_words(const struct policy *policy)
{
	AUTO_FREE char *names = strlist_join(&policy->env_dropped, ", ");
	AUTO_FREE char *safe = text_for_terminal(names);

	if (!*safe)
		return xstrdup("");
	return xasprintf("%s. To keep one, start the sandbox with --env NAME.", safe);
}
