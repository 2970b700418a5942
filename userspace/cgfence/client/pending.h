/* What waits for the user's decision in `watch`, kept up to date from events. */
#pragma once

#include "cgfence/client/access.h"

struct pending {
	char *sandbox_id, *sandbox;
	struct access access;
	json_t *request; /* its id, or NULL for a mere denial */
	char *reason;    /* or NULL */
};

struct pending_list {
	struct pending *items;
	size_t count, capacity;
	struct strlist refused; /* whose denials are not brought up again */
	unsigned long turn;     /* changes whenever the first item does */
};

void pending_take_event(struct pending_list *list, const json_t *event);
void pending_drop_first(struct pending_list *list, bool refused);
void pending_list_done(struct pending_list *list);
