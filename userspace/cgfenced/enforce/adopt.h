/* Taking over the sandboxes of an earlier daemon. */
#pragma once

#include "cgfenced/core/daemon.h"

void sandboxes_adopt(struct daemon *daemon);
