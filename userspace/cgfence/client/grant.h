/* Widening a running sandbox by one access. `shown` is the daemon's reply to `show`. */
#pragma once

#include <time.h>

#include "cgfence/client/access.h"
#include "rules/policy.h"

/* Works out the rules. The result has `policy`, `access`, and `target` with its links followed. */
int grant_prepare(const json_t *shown, const struct access *access, json_t **ret,
		  struct error *error);
/* For `seconds`, or with 0 until the sandbox ends. `answers` is a request's id, or NULL. */
int grant_give(const json_t *shown, const json_t *prepared, time_t seconds, const json_t *answers,
	       json_t **ret_grant, struct error *error);
/* As access_warning(). */
char *grant_warning(const json_t *shown, const struct access *access);
/* Makes `grant` hold in later runs too, or with `keep` false no longer. */
int grant_remember(const json_t *shown, const json_t *grant, bool keep, struct error *error);
