/* Host names as people write them. */
#pragma once

#include "base/error.h"
#include "rules/hosts.h"

#define HOST_PATTERN_SIZE (sizeof("*.") + HOST_NAME_BYTES)

/* Lowers the case, drops a final dot and turns an international name into its ASCII form. */
int host_pattern_parse(const char *text, char ret[static HOST_PATTERN_SIZE], struct error *error);
