/* Signatures as minisign makes them: Ed25519 over a BLAKE2b-512 digest. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

/* 0 if one of `keys` made a signature in the text, of one or more .minisig files, for these bytes.
 */
int signature_verify(const struct strlist *keys, const char *signature, const void *bytes,
		     size_t length, struct error *error);
