/* Host names: what the rest of the daemon needs of names*.c. */
#pragma once

#include "cgfence/denial.h"
#include "cgfenced/core/sandbox.h"

/* Before any sandbox is adopted. */
int names_prepare(struct daemon *daemon, struct error *error);
/* Once all are: opens their listeners, and starts cgfence-gateway. */
int names_start(struct daemon *daemon, struct error *error);
void names_stop(struct daemon *daemon);
/* Whether cgfence-gateway is up. */
bool names_are_served(const struct daemon *daemon);

/* For a new sandbox with its policy installed. `secrets` are those of the request, or NULL. */
int names_admit(struct sandbox *sandbox, json_t *secrets, struct error *error);
/* Takes up what an earlier daemon left of an adopted sandbox. */
void names_recall(struct sandbox *sandbox);
/* After any change to its layers. Drops the addresses whose rule is gone. */
void names_refresh(struct sandbox *sandbox);
void names_end(struct sandbox *sandbox);
/* The certificate that it has to trust, as PEM for the caller to free; NULL if it needs none. */
char *names_authority(const struct sandbox *sandbox);

/* Publishes what cgfence-gateway has refused by now. */
void names_drain(struct daemon *daemon);
/* Publishes the repeats of that. */
void names_flush(struct sandbox *sandbox);
/* The name by which the sandbox knows a destination that the kernel refused, or NULL. */
const char *names_host_of(struct sandbox *sandbox, const struct refusal *refusal);
