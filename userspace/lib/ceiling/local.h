/* The ceilings of this machine, worked out without the daemon. */
#pragma once

#include "policy/resolve/resolve.h"
#include "rules/ceiling.h"

/* Those that a sandbox would get if it started now. `policy` is the request's. */
int ceilings_of_machine(const struct policy_spec *spec, const struct policy *policy,
			struct ceilings *ret, struct error *error);
