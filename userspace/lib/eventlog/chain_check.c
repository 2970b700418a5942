/* What only a check of the log needs of the chain. */
#include <string.h>

#include "eventlog/chain_format.h"

bool chain_seal_holds(const char *line, size_t length, sha256_function *sha256)
{
	const size_t covered = length - HASH_BYTES;
	char hash[CHAIN_HASH_DIGITS + 1];

	chain_hash(line, covered, sha256, hash);
	return memcmp(hash, line + covered + LENGTH_OF(HASH_OPENING), CHAIN_HASH_DIGITS) == 0;
}

bool chain_link_parse(const char *text, struct chain_link *ret)
{
	ret->seq = chain_read_seq(text, ':');
	return ret->seq && chain_read_hash(strchr(text, ':') + 1, '\0', ret->hash);
}
