#include "eventlog/chain.h"

#include <string.h>

#include "base/text.h"
#include "eventlog/chain_format.h"

#define SHA256_BYTES 32
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define LONGEST_SEQ 18 /* digits, so that no sum of such numbers overflows */

json_int_t chain_read_seq(const char *text, char terminator)
{
	const size_t digits = strspn(text, DIGITS);

	return digits <= LONGEST_SEQ && text[digits] == terminator ? strtoll(text, NULL, 10) : 0;
}

json_int_t event_line_seq(const char *line)
{
	const char *rest = text_after(line, "{\"v\":");

	rest = rest ? text_after(rest + strspn(rest, DIGITS), ",\"seq\":") : NULL;
	return rest ? chain_read_seq(rest, ',') : 0;
}

void chain_hash(const char *bytes, size_t length, sha256_function *sha256,
		char ret[static CHAIN_HASH_DIGITS + 1])
{
	unsigned char digest[SHA256_BYTES] = { 0 };

	sha256((const unsigned char *)bytes, length, digest);
	for (size_t i = 0; i < CHAIN_HASH_DIGITS; i++)
		ret[i] = HEX_DIGITS[i % 2 ? digest[i / 2] & 0xf : digest[i / 2] >> 4];
	ret[CHAIN_HASH_DIGITS] = '\0';
}

void chain_extend(struct buffer *line, char hash[static CHAIN_HASH_DIGITS + 1],
		  sha256_function *sha256)
{
	line->length -= LENGTH_OF("}\n");
	buffer_add_text(line, PREV_OPENING);
	buffer_add_text(line, hash);
	buffer_add_byte(line, '"');
	chain_hash(line->data, line->length, sha256, hash);
	buffer_add_text(line, HASH_OPENING);
	buffer_add_text(line, hash);
	buffer_add_text(line, "\"}\n");
}

bool chain_read_hash(const char *digits, char terminator, char ret[static CHAIN_HASH_DIGITS + 1])
{
	if (!digits || strspn(digits, HEX_DIGITS) != CHAIN_HASH_DIGITS ||
	    digits[CHAIN_HASH_DIGITS] != terminator)
		return false;
	memcpy(ret, digits, CHAIN_HASH_DIGITS);
	ret[CHAIN_HASH_DIGITS] = '\0';
	return true;
}

bool chain_read_seal(const char *line, size_t length, struct chain_seal *ret)
{
	if (length <= PREV_BYTES + HASH_BYTES || line[length - 1] != '}')
		return false;
	const char *hash = line + length - HASH_BYTES;
	ret->link.seq = event_line_seq(line);
	return ret->link.seq &&
	       chain_read_hash(text_after(hash - PREV_BYTES, PREV_OPENING), '"', ret->prev) &&
	       chain_read_hash(text_after(hash, HASH_OPENING), '"', ret->link.hash);
}
