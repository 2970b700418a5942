#include "rules/rule_text.h"

#include "base/text.h"

bool text_starts_at_home(const char *text)
{
	return text[0] == '~' && (!text[1] || text[1] == '/');
}

bool text_is_relative(const char *text)
{
	return text[0] != '/' && !text_starts_at_home(text) &&
	       (!text_after(text, "${") || text_after(text, "${uid}"));
}
