/* Where copies of workspaces are kept. The rules that go with them are made in copy_mapping.c. */
#pragma once

#include "base/error.h"
#include "rules/policy.h"

#define COPIES_DIR "/.local/share/cgfence/copies"
/* COPIES_DIR/NAME/COPY_TREE/FOLDER is all that a copy's sandbox may touch. */
#define COPY_TREE "tree"

/* Refuses audit mode. */
int copy_mapping_check_mode(const struct policy *policy, struct error *error);
/* The virtualenvs at the top of a folder. */
void copy_mapping_find_virtualenvs(const char *folder, struct strlist *ret);
