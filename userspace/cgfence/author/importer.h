/* What the importers share. Each takes the keys that it knows out of the settings; the rest are
 * reported. */
#pragma once

#include "base/json.h"
#include "cgfence/author/draft.h"

struct import {
	const char *path; /* of the settings, absolute */
	const char *home, *workspace;
	struct draft draft;
	struct strlist report;
	bool lost_a_restriction;
	/* Held back until all are known, since the more specific of two may win. */
	struct strlist read, write, protect, deny;
	bool writes_beat_denials; /* beneath them; reads always do */
};

#define AUTO_IMPORT AUTO(import_done)

/* `format` is "claude", "srt" or "codex". */
int import_file(struct import *import, const char *format, struct error *error);
void import_done(struct import *import);

void import_srt(struct import *import, json_t *settings);
void import_claude(struct import *import, json_t *settings);
void import_codex(struct import *import, json_t *settings);

PRINTF_LIKE(2, 3) void import_report(struct import *import, const char *format, ...);
/* Adds the item, or reports why it cannot be. */
void import_add(struct import *import, enum part part, const char *text);
void import_add_yaml(struct import *import, enum part part, const char *yaml);
/* Holds a path back, in one of the four lists. Other tools' globs have classes and alternatives. */
void import_path(struct import *import, struct strlist *list, const char *glob);
void import_unwritable_workspace(struct import *import);
void import_report_rest(struct import *import, const char *name, const json_t *rest);

/* These remove the member if it is of the right type. One string counts as a list of one. */
void take_texts(json_t *object, const char *key, struct strlist *ret);
char *take_text(json_t *object, const char *key);
bool take_switch(json_t *object, const char *key, bool otherwise);
