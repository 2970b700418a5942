/* Decisions on host names, in words. */
#pragma once

#include "decide/hosts.h"

/* For sentences: "the policy", "the ceiling". */
const char *layer_title(enum layer_kind kind);
/* A clause: "no rule allows it". The caller frees it. */
NEVER_NULL char *host_decision_why(const struct host_decision *decision);
