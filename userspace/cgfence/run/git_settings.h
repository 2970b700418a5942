#pragma once

#include "base/strlist.h"

/* Adds a setting in the form that beats every file of settings. */
void git_setting_add(struct strlist *environment, const char *key, const char *value);
