#include "base/digest.h"

#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

void text_digest(const char *text, char ret[static DIGEST_TEXT_BYTES])
{
	unsigned char digest[SHA256_DIGEST_LENGTH] = { 0 };
	char *end = stpcpy(ret, "sha256:");

	SHA256((const unsigned char *)text, strlen(text), digest);
	for (size_t i = 0; i < sizeof(digest); i++)
		end += snprintf(end, 3, "%02x", digest[i]);
}

void json_digest(const json_t *json, char ret[static DIGEST_TEXT_BYTES])
{
	AUTO_FREE char *text = json_dumps(json, JSON_CANONICAL);

	text_digest(text ?: "", ret);
}
