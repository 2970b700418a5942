/* An event on its way to a collector. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/json.h"

struct record {
	json_t *event;
	char *text; /* the log's line without its newline, or what `format` has made of it */
	int64_t microseconds; /* since 1970; the time under which it is to be filed */
};

/* Those of syslog. */
enum severity {
	SEVERITY_ERROR = 3,
	SEVERITY_WARNING = 4,
	SEVERITY_NOTICE = 5,
	SEVERITY_INFO = 6,
};

/* False if the line is no event. */
bool record_from_line(const char *line, size_t length, bool as_ocsf, struct record *ret);
/* Leaves out its largest member, and names that in `omitted`. False if none is left to go. */
bool record_shorten(struct record *record, bool as_ocsf);
/* One that has only the members that are never left out, and no `hash`. It is filed as of now. */
struct record record_stub(const struct record *record, bool as_ocsf);
void record_done(struct record *record);

enum severity event_severity(const json_t *event);
/* Microseconds since 1970. */
int64_t event_microseconds(const json_t *event);
