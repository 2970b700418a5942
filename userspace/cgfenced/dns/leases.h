/* The addresses that a sandbox was given for names, in its file and in the kernel. */
#pragma once

#include "cgfenced/core/sandbox.h"

int leases_open(struct sandbox *sandbox, bool create);
void leases_close(struct sandbox *sandbox);
/* Works out every address's ports again, with those of /etc/hosts. */
void leases_renew(struct sandbox *sandbox);
/* The reply to a gateway's `lease`. Sets `ret_denial` if there is one to report. */
json_t *leases_answer(struct sandbox *sandbox, const json_t *request, json_t **ret_denial);
