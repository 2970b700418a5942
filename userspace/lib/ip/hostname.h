/* Host names as they are compared. */
#pragma once

#include <stdbool.h>

#define HOST_NAME_BYTES 253

/* Lower-case ASCII labels with no final dot, the last of them not a number. */
bool host_name_is_valid(const char *name);
