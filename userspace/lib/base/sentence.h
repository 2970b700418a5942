/* Sentences may quote shell words, whose own \xNN escapes must reach the reader unchanged. */
#pragma once

#include "base/memory.h"

/* Like text_for_terminal(), but leaves every backslash alone. The caller frees the result. */
NEVER_NULL char *sentence_for_terminal(const char *bytes);
