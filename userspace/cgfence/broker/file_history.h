/* What the user has had at one path of a checkout. */
#pragma once

#include "cgfence/broker/entry.h"
#include "cgfence/broker/repositories.h"

struct file_place {
	struct known_repository *repository;
	const char *inner; /* from the checkout's top, or else from the root */
	bool is_in_checkout;
};

/* A state may be that nothing is there. */
bool content_is_committed(const struct file_place *place, const struct entry_state *state);
/* Whether it was in the file when git replaced it, or was approved. */
bool content_is_recorded(const struct file_place *place, const struct entry_state *state);
/* The fact that records it. The caller frees it. */
NEVER_NULL char *content_fact(const struct file_place *place, const struct entry_state *state);
bool blob_is_committed(const struct file_place *place, mode_t mode, const char *id);
/* Whether any commit of the user's has a file there. */
bool place_is_tracked(const struct file_place *place);
/* Tells states apart. */
void state_id(const struct entry_state *state, char ret[static GIT_ID_BYTES]);
