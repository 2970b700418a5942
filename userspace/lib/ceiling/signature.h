/* Signatures as minisign makes them: Ed25519 over a BLAKE2b-512 digest. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/strlist.h"

/* Whether this is the second line of a public key's file. */
bool public_key_is_valid(const char *text);
/* 0 if one of `keys` made `signature`, the text of a .minisig file, for these bytes. */
int signature_verify(const struct strlist *keys, const char *signature, const void *bytes,
		     size_t length, struct error *error);
