/* The gateway's two parts in TLS that it ends. Each function returns NULL if OpenSSL fails. */
#pragma once

#include <openssl/ssl.h>
#include <stdbool.h>

SSL_CTX *serving_context_new(void);
/* Verifies servers by the system's authorities, and by those in `ca_file` unless it is NULL. */
SSL_CTX *verifying_context_new(const char *ca_file);
/* A client that accepts only a certificate for `name`. */
SSL *verifying_client_new(SSL_CTX *context, const char *name, bool offers_http2);
bool tls_chose_http2(const SSL *tls);
