#include "cgfence/run/script.h"

void script_add_quoted(struct buffer *script, const char *word)
{
	buffer_add_byte(script, '\'');
	for (; *word; word++)
		if (*word == '\'')
			buffer_add_text(script, "'\\''");
		else
			buffer_add_byte(script, *word);
	buffer_add_byte(script, '\'');
}
