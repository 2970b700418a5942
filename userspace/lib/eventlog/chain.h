/*
 * The hash chain. A line ends with `prev`, the hash of the line before it, and `hash`: the first
 * half of the SHA-256 of all its own bytes up to that member.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/json.h"

#define CHAIN_HASH_DIGITS 32
#define CHAIN_ORIGIN "00000000000000000000000000000000"

/* OpenSSL's SHA256(), which the command line loads only when it needs it. */
typedef unsigned char *sha256_function(const unsigned char *bytes, size_t length,
				       unsigned char *ret);

struct chain_link {
	json_int_t seq;
	char hash[CHAIN_HASH_DIGITS + 1];
};

struct chain_seal {
	struct chain_link link;
	char prev[CHAIN_HASH_DIGITS + 1];
};

/* Seals `line`, a JSON object and a newline, as the one after `hash`, which becomes its own. */
void chain_extend(struct buffer *line, char hash[static CHAIN_HASH_DIGITS + 1],
		  sha256_function *sha256);
/* What a line, given without its newline, says of itself. False if it is torn or has no seal. */
bool chain_read_seal(const char *line, size_t length, struct chain_seal *ret);
/* Whether a line that has a seal is as it was when sealed. */
bool chain_seal_holds(const char *line, size_t length, sha256_function *sha256);
/* Reads "SEQ:HASH". */
bool chain_link_parse(const char *text, struct chain_link *ret);

/* The `seq` of a line, which need not be whole; 0 if it has none. */
json_int_t event_line_seq(const char *line);
