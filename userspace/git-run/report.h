/* Says why a git command was taken back: to its caller, to the user and to the log. */
#pragma once

#include "git-run/transaction.h"

/* Comes before the undoing, while the folders of the refused paths exist. */
void report_denials(const struct transaction *transaction);
/* `failed` are the paths that could not be put back. */
void report_refusals(const struct transaction *transaction, const struct strlist *failed);
