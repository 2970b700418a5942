/* The first phases of a visit: which protocol it speaks, and for which name. */
#pragma once

#include "gateway/proxy/visit.h"

void greeting_begin(struct visit *visit);
