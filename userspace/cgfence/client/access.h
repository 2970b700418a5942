/* One thing that can be asked for and granted, such as reading a path or reaching a host. */
#pragma once

#include "base/json.h"
#include "cgfence/options/options.h"
#include "rules/policy.h"

#define TAKES_ACCESS                                                                               \
	(TAKES(GRANT_READ) | TAKES(GRANT_WRITE) | TAKES(GRANT_LIST) | TAKES(GRANT_HOST) |          \
	 TAKES(GRANT_SOCKET) | TAKES(GRANT_LISTEN))

struct access {
	const char *kind; /* the name of its flag, such as "read" */
	char *target;
};

#define AUTO_ACCESS AUTO(access_done)

/* From the one of these flags that was given. */
int access_from_arguments(const struct arguments *arguments, struct access *ret,
			  struct error *error);
/* From the members `access` and `target` of an event or a grant. False if it has none. */
bool access_from_json(const json_t *object, struct access *ret);
/* What a denial suggests, or what a request asks for. False if there is nothing. */
bool access_offered_by(const json_t *event, struct access *ret);
/* The member of a policy's request that lists such flags. */
NEVER_NULL const char *access_request_key(const struct access *access);
/* A sentence on why granting it is unwise, or NULL. The caller frees it. */
char *access_warning(const struct access *access, const struct policy *policy);
void access_to_json(const struct access *access, json_t *object);
bool access_equal(const struct access *a, const struct access *b);
/* "read ~/notes", "reach example.org:22". Not escaped. The caller frees it. */
NEVER_NULL char *access_in_words(const struct access *access, const char *home);
/* Whether a grant of the folder `wide` also gives `narrow`, restrictions aside. */
bool access_covers(const struct access *wide, const struct access *narrow);
bool access_can_widen(const struct access *access);
/* To the folder that holds it, or from listing a folder to reading it. */
void access_widen(struct access *access);
void access_done(struct access *access);
