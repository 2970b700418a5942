/*
 * A sandbox's rules. Root keeps them as JSON text, which it hands to its helpers unread. It reads
 * only what it enforces itself: the mode, the limits and the host rules.
 */
#pragma once

#include <sys/types.h>

#include "base/boot_time.h"
#include "base/buffer.h"
#include "base/digest.h"
#include "base/error.h"
#include "rules/layers.h"

/* A policy that allows nothing. */
#define EMPTY_POLICY(name, paths)                                                                  \
	"{\"v\":1,\"name\":\"" name "\",\"workspace\":\"/\",\"home\":\"/\",\"paths\":[" paths      \
	"],\"addresses\":[],\"listen\":[],\"hosts\":[],\"secrets\":[]}"

struct stored_policy {
	unsigned int references;
	char *text;
	struct policy summary; /* without rules for paths or addresses */
	json_t *network;       /* its `hosts`, `addresses`, `signing` and `secrets` */
};

struct stored_ceilings {
	unsigned int references;
	char digest[DIGEST_TEXT_BYTES]; /* of their sources; empty for none */
	char *text;
	ARRAY(struct policy) summaries;
	json_t *network; /* as the gateway takes them */
	bool has_file, has_bundle;
};

struct grant {
	char *id, *access, *target;
	uid_t by;
	uint64_t expires; /* CLOCK_BOOTTIME in nanoseconds, or NEVER */
	json_t *rules;
};

struct rule_set {
	struct stored_policy *policy;
	struct stored_ceilings *ceilings; /* a nested sandbox is under those of the outermost */
	ARRAY(struct grant) grants;
	/* These two come from cgfence-compile. */
	char *effective; /* the policy with the grants; NULL if there are none */
	char digest[DIGEST_TEXT_BYTES];
};

int stored_policy_new(const json_t *json, struct stored_policy **ret, struct error *error);
void stored_policy_release(struct stored_policy **policy);
/* `list` is as in rules/ceiling.h, and NULL for none. */
int stored_ceilings_new(const json_t *list, const char *digest, struct stored_ceilings **ret,
			struct error *error);
void stored_ceilings_release(struct stored_ceilings **ceilings);
/* A list of the names of those that block. */
json_t *stored_ceilings_names(const struct stored_ceilings *ceilings);

struct grant grant_copy(const struct grant *grant);
void grant_done(struct grant *grant);
/* The `grant` object of the protocol. */
json_t *grant_describe(const struct grant *grant);
json_t *grants_to_json(const struct rule_set *rules);
/* A list of the network rules of the policy, and then of each grant. */
json_t *rule_set_network(const struct rule_set *rules);
/* A copy that shares the policy and the ceilings. */
struct rule_set rule_set_copy(const struct rule_set *rules);
void rule_set_done(struct rule_set *rules);

/* Compact, with no newline. NULL for NULL. The caller frees it. */
char *json_to_text(const json_t *json);
/* Starts a JSON line with the members of `object`, which it takes over. */
struct buffer json_line_from(json_t *object);
/* Adds a member whose value is JSON text already. NULL adds none. */
void json_line_add(struct buffer *line, const char *key, const char *text);
