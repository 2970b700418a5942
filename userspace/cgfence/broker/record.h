/*
 * What is remembered about one repository between sandboxes, where none can write: a list of
 * facts, to which lines are only added. docs/git.md has the format.
 */
#pragma once

#include <sys/types.h>

#include "base/strlist.h"
#include "base/strmap.h"
#include "policy/remotes.h"

struct record {
	char *folder;
	struct strlist facts;
	struct strmap positions; /* each fact's index plus one */
	off_t read_to;
	bool is_unusable; /* damaged or full, so it may lack what sandboxes have added */
};

#define AUTO_RECORD AUTO(record_close)

/* Makes it if need be, and reads nothing yet. `place` is the repository's folder. */
void record_open(const char *home, const char *place, struct record *ret);
/* Reads what has been added since the last time. */
void record_refresh(struct record *record);
/* 0 if it is not there; otherwise later facts have higher numbers. */
size_t record_position(const struct record *record, const char *fact);
PRINTF_LIKE(2, 3) bool record_has(const struct record *record, const char *format, ...);
/* Leaves out those that are there already. If they cannot be saved, they hold for this process. */
int record_add_all(struct record *record, const struct strlist *facts);
int record_add(struct record *record, const char *fact);
void record_close(struct record *record);
