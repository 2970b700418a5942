/* Checks the log's hash chain from its oldest line to its newest. */
#pragma once

#include "base/error.h"
#include "eventlog/chain.h"

/* An event that is known from elsewhere, and so has to be in the log. */
struct log_anchor {
	struct chain_link link;
	const char *witness; /* who knows it, as a sentence's subject */
};

struct log_finding {
	const char *kind; /* docs/events.md lists them */
	char *file;       /* NULL for an anchor that is not in the log */
	size_t line;
	json_int_t seq, count;
	char *message;
};

struct log_verdict {
	json_int_t events, files, first_seq;
	struct chain_link newest;
	json_int_t faults, torn_lines;
	ARRAY(struct log_finding) findings; /* the first of those */
};

#define AUTO_LOG_VERDICT AUTO(log_verdict_done)

/* Fails only if the log cannot be read. The daemon may go on writing and rotating it. */
int log_verify(const char *folder, const struct log_anchor *anchors, size_t anchor_count,
	       sha256_function *sha256, struct log_verdict *ret, struct error *error);
void log_verdict_done(struct log_verdict *verdict);
