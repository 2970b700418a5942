/* The parts of a sealed line, for chain.c and chain_check.c. */
#pragma once

#include "eventlog/chain.h"

#define LENGTH_OF(literal) (sizeof(literal) - 1)
#define PREV_OPENING ",\"prev\":\""
#define HASH_OPENING ",\"hash\":\""
#define PREV_BYTES (LENGTH_OF(PREV_OPENING) + CHAIN_HASH_DIGITS + LENGTH_OF("\""))
#define HASH_BYTES (LENGTH_OF(HASH_OPENING) + CHAIN_HASH_DIGITS + LENGTH_OF("\"}"))

/* 0 unless `terminator` follows the number. */
json_int_t chain_read_seq(const char *text, char terminator);
bool chain_read_hash(const char *digits, char terminator, char ret[static CHAIN_HASH_DIGITS + 1]);
void chain_hash(const char *bytes, size_t length, sha256_function *sha256,
		char ret[static CHAIN_HASH_DIGITS + 1]);
