/* The methods of systemd's io.systemd.UserDatabase, with only what passwd and group would hold. */
#pragma once

#include "base/json.h"

#define ACCOUNTS_SERVICE "io.cgfence.Accounts"
#define NO_RECORD "io.systemd.UserDatabase.NoRecordFound"

/* A list of the replies to one Varlink call, of which there is at least one. */
json_t *accounts_answer(const json_t *call);
