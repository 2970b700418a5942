/* `init` runs tools unconfined, so it takes none that a project or a sandbox put on PATH. */
#pragma once

#include "cgfence/author/project.h"

/* The folders of `search_path` that are safe for running `tool`. The caller frees it. */
NEVER_NULL char *search_path_for_tool(const struct project *project, const char *search_path,
				      const char *tool);
