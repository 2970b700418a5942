/*
 * GPG signatures. gpg-agent sees only a digest, which could be that of anything. So the sandbox
 * hands over the whole text, and gpg itself runs out here.
 */
#pragma once

#include "signer/consent.h"
#include "signer/request.h"

/* These need fresh rules, and return false for a refusal. */
bool gpg_sign(const struct consent *consent, const struct signer_request *request,
	      const struct buffer *message, struct buffer *reply);
/* The public halves of the user's own keys, for verifying inside. */
bool gpg_export(const struct consent *consent, const struct buffer *message, struct buffer *reply);
