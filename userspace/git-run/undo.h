/* Takes a git command's changes back, the last one first. */
#pragma once

#include "git-run/broker_link.h"
#include "git-run/journal.h"

/* Appends the paths that could not be put back. */
void undo_all(struct journal *journal, struct broker_link *broker, struct strlist *failed);
