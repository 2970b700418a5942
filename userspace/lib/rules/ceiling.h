/* The ceilings over one sandbox, resolved for its owner. One on trial is in audit mode. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "rules/layers.h"
#include "rules/spec.h"

struct ceilings {
	struct policy items[CEILINGS_MAX];
	size_t count;
};

#define AUTO_CEILINGS AUTO(ceilings_done)
#define FOR_EACH_CEILING(each, ceilings)                                                           \
	for (__auto_type each = (ceilings)->items; each < (ceilings)->items + (ceilings)->count;   \
	     each++)

json_t *ceilings_to_json(const struct ceilings *ceilings);
/* Trusts nothing. A missing list is an empty one. */
int ceilings_from_json(const json_t *list, struct ceilings *ret, struct error *error);
void ceilings_copy(const struct ceilings *from, struct ceilings *ret);
void ceilings_done(struct ceilings *ceilings);

void ceilings_add_layers(const struct ceilings *ceilings, struct layers *layers);
/* A list of the names of those that block. */
json_t *ceilings_names(const struct ceilings *ceilings);
/* One ceiling that allows nothing. */
void ceilings_shut(struct ceilings *ret);
/* Whether one of them needs to see requests. */
bool ceilings_inspect(const struct ceilings *ceilings);
/*
 * Has their relative restrictions hold in each folder that `granted` gives for writing as well.
 * After a failure they are not fit for use.
 */
int ceilings_extend(struct ceilings *ceilings, const struct policy *granted, struct error *error);

/* All that a ceiling depends on, borrowed from a sandbox's request and policy. */
struct policy_spec ceiling_subject(const struct policy_spec *spec, const struct policy *policy,
				   uid_t owner);
/* Whether a rule's text starts with two stars, which in a ceiling means anywhere. */
bool ceiling_text_is_anywhere(const char *text);
