/* Writing scripts for /bin/sh. */
#pragma once

#include "base/buffer.h"

/* In single quotes, which every sh reads alike. text_for_shell() may write $'...'. */
void script_add_quoted(struct buffer *script, const char *word);
