/* What tells this machine from others. The caller frees both. */
#pragma once

#include "base/memory.h"

/* /etc/machine-id, or else the host's name. */
NEVER_NULL char *machine_identity(void);
/* 32 hex digits that are derived from it, since the machine's id is not for others to see. */
NEVER_NULL char *machine_public_id(void);
