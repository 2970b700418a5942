/* ${state}: the folder that a project's sandboxes keep between runs. */
#pragma once

#include "base/memory.h"

/* Holds a folder NAME and a record NAME.json for each project. */
#define STATES_DIR "/.local/share/cgfence/state"
#define STATE_VARIABLE "CGFENCE_STATE"
#define STATE_CACHE "/cache"
#define STATE_STATE "/state"
#define STATE_HOME "/home"

/* The project's folder in the store. Both paths are real ones. The caller frees it. */
NEVER_NULL char *state_folder_of(const char *store, const char *project);
