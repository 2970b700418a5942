/* A sandbox's host rules, listeners and secrets. */
#pragma once

#include "cgfence/denial.h"
#include "cgfenced/core/sandbox.h"

/* Before any sandbox is adopted. */
void dns_prepare(struct daemon *daemon);
/* Keeps the request's `secrets`, with a seed for an authority, if any layer inspects requests. */
void dns_take_secrets(struct sandbox *sandbox, json_t *secrets);
/* For a new sandbox with a slot. */
int dns_admit(struct sandbox *sandbox, struct error *error);
/* Takes up what an earlier daemon left of a sandbox. */
void dns_recall(struct sandbox *sandbox);
/* For that, once the sandboxes above it are recalled too. */
int dns_open(struct sandbox *sandbox, struct error *error);
/* After a change of its rules. Drops the addresses whose rule is gone, in nested sandboxes too. */
int dns_follow_rules(struct sandbox *sandbox);
void dns_close(struct sandbox *sandbox);
bool dns_can_resolve(const struct sandbox *sandbox);
/* The name by which the sandbox knows a destination that the kernel refused, or NULL. */
const char *dns_name_of(const struct sandbox *sandbox, const struct refusal *refusal);
