/* What `run`, a login's keeper and the gateway agree on. docs/protocol.md has the messages. */
#pragma once

#define KEEPER_LISTENER_FD 3
#define KEEPER_SOCKET_PREFIX "cgfence-login-" /* of an abstract name */
#define KEEPER_MESSAGE_BYTES (60 << 10)
#define KEEPER_PATIENCE_MS 60000

/* The ends of the names of a login's secrets. */
#define SECRET_OF_ACCESS ":access"
#define SECRET_OF_REFRESH ":refresh"
#define SECRET_OF_KEY ":key"

/* The value of the secret SECRET_OF_REFRESH is these three random words, in this order. */
enum keeper_word {
	KEEPER_NAME,     /* ends the socket's name */
	KEEPER_PASSWORD, /* by which the keeper knows the gateway */
	KEEPER_PROOF,    /* by which the gateway knows the keeper */
	KEEPER_WORD_COUNT,
};

#define KEEPER_WORD_BYTES ((size_t)32)
