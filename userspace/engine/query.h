/* A URL's query. Like a body, it is written afresh from what was understood. */
#pragma once

#include "base/json.h"
#include "engine/status.h"

struct parameter {
	char *name, *value;
};

struct query {
	struct parameter *items;
	size_t count, capacity;
};

#define AUTO_QUERY AUTO(query_done)

/* In `allowed`. Node's client repeats a request's body in its query. */
#define DROP_OTHERS "..."

/* `allowed` has names with spaces between. Any other is refused, unless its value says nothing. */
int query_parse(const char *text, const char *allowed, struct query *ret, struct error *error);
/* The first value, or NULL. */
const char *query_get(const struct query *query, const char *name);
bool query_is_true(const struct query *query, const char *name);
void query_add(struct query *query, const char *name, const char *value);
/* NULL removes it. */
void query_set(struct query *query, const char *name, const char *value);
/* Narrows `filters` to what has this label. */
int query_require_label(struct query *query, const char *label, const char *value,
			struct error *error);
/* With its "?", unless it is empty. */
NEVER_NULL char *query_format(const struct query *query);
void query_done(struct query *query);
