/* The clear-text start of a TLS connection. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

#include "base/buffer.h"

#define TLS_RECORD_HEADER_BYTES 5

/* A context for hello_read(), or NULL. */
SSL_CTX *hello_context_new(void);
/*
 * Reads the ClientHello with which `in` begins, however it is cut into records. Returns its size,
 * -EAGAIN, -EBADMSG or -E2BIG. The name, NULL if there is none, is the caller's.
 */
int hello_read(SSL_CTX *context, const struct buffer *in, char **ret_name);
/* Whether the server's first bytes ask for another ClientHello: 1, 0 or -EAGAIN. */
int hello_is_asked_again(const struct buffer *in);
/* The size of the record at `offset` with its header, or 0 until all of it is there. */
size_t tls_record_size(const struct buffer *in, size_t offset);
void tls_add_alert(struct buffer *out, uint8_t description);
