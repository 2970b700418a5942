#include "cgfence/view/describe.h"

#include <pwd.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/view/output.h"

char *describe_member(const json_t *sandbox, const char *key)
{
	AUTO_FREE char *bytes = member_bytes(sandbox, key);

	return text_for_terminal(bytes);
}

char *describe_owner(const json_t *sandbox)
{
	const struct passwd *user = getpwuid((uid_t)json_get_integer(sandbox, "owner"));

	return user ? text_for_terminal(user->pw_name) : describe_member(sandbox, "owner");
}

char *describe_command(const json_t *sandbox)
{
	AUTO_STRLIST struct strlist words = { 0 };
	AUTO_STRLIST struct strlist quoted = { 0 };
	AUTO_FREE char *cgroup = describe_member(sandbox, "cgroup");

	json_to_strlist(json_object_get(sandbox, "command"), &words);
	FOR_EACH(word, &words)
		strlist_adopt(&quoted, text_for_shell(*word));
	return words.count ? strlist_join(&quoted, " ") : xasprintf("(attached: %s)", cgroup);
}

void shorten(char *text, size_t columns)
{
	static const char dots[] = "...";

	if (columns_of(text) <= columns)
		return;
	for (size_t kept = strlen(dots); kept < columns; kept++)
		do
			text++;
		while ((*text & 0xc0) == 0x80);
	snprintf(text, strlen(text) + 1, "%s", dots);
}
