/* Polling for the signed bundle. */
#pragma once

#include "cgfenced/fleet/state.h"

/* Loads the stored one. */
void bundles_prepare(struct daemon *daemon);
/* Follows the settings. Polls at once if `now`, or if there is no bundle yet. */
void bundles_configure(struct daemon *daemon, bool now);
