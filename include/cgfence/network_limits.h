/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The limits on host names and web connections. docs/limits.md states the same numbers. */
#pragma once

/* Pairs of a name and an address that are remembered. Past these the oldest are forgotten. */
#define LIMIT_ADDRESSES_PER_SANDBOX 4096
#define LIMIT_ADDRESSES_PER_USER 16384
#define LIMIT_ADDRESSES (4 * LIMIT_ADDRESSES_PER_USER)
#define LIMIT_ANSWER_ADDRESSES 512
/* Separate runs of ports that the names of one address may open. */
#define LIMIT_PORT_RUNS 16
/* Of one sandbox, at once. More wait their turn. */
#define LIMIT_LOOKUPS 64
/* Each refused name costs the daemon an event, so past a burst further datagrams wait. */
#define LIMIT_REFUSAL_BURST 500
#define LIMIT_REFUSALS_PER_SECOND 50
/* This and the web connections are of an outermost sandbox, with all in it, or of a user. */
#define LIMIT_DNS_CONNECTIONS 32

#define LIMIT_WEB_CONNECTIONS 8192
#define LIMIT_WEB_CONNECTIONS_PER_SANDBOX 512
#define LIMIT_CLIENT_HELLO_BYTES (32 << 10)
#define LIMIT_HTTP_HEAD_BYTES (64 << 10)
#define LIMIT_HTTP_HEADERS 256
#define LIMIT_HTTP2_STREAMS_PER_CONNECTION 128
#define LIMIT_HTTP2_STREAMS_PER_SANDBOX 512
/* What a stream's sender may be ahead by. A few downloads of each sandbox get the wide window. */
#define LIMIT_HTTP2_WINDOW_BYTES (128 << 10)
#define LIMIT_HTTP2_WIDE_WINDOW_BYTES (4 << 20)
#define LIMIT_HTTP2_WIDE_STREAMS 16
/* The list of refs with which a push begins, and how many such lists a sandbox may be sending. */
#define LIMIT_PUSH_LIST_BYTES (1 << 20)
#define LIMIT_HELD_PUSHES 16
#define LIMIT_WEB_GREETING_SECONDS 30
#define LIMIT_WEB_IDLE_SECONDS 300
#define LIMIT_WEB_SILENCE_SECONDS 3600

/* The secret from which a sandbox's certificate authority follows. */
#define AUTHORITY_SEED_BYTES 32
