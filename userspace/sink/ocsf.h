/* Events as records of the Open Cybersecurity Schema Framework, version 1.8.0. */
#pragma once

#include "base/json.h"

json_t *ocsf_from_event(json_t *event);
