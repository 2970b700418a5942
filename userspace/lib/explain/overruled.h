/* Tells a person that a ceiling leaves nothing of what they asked for. It enforces nothing. */
#pragma once

#include "rules/ceiling.h"

/* Adds "the ceiling forbids ..." for the first few rules of `granted` that are from a flag. */
void ceilings_find_overruled(const struct ceilings *ceilings, const struct policy *granted,
			     struct strlist *overruled);
/* The same, and for the workspace. */
void ceilings_note_overruled(const struct ceilings *ceilings, const struct policy *policy,
			     struct strlist *notes);
