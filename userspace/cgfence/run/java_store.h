/* Java's files of trusted certificates. Java reads no PEM, and OpenSSL writes no JKS. */
#pragma once

#include "base/buffer.h"

/* The password that Java publishes for its own store. It guards only against damage. */
#define JAVA_STORE_PASSWORD "changeit"

/* Distinct certificates in DER. All zeroes is empty. */
struct java_store {
	struct buffer *items;
	size_t count, capacity;
};

void java_store_add_pem(struct java_store *store, const char *text);
/* Adds those that lie unencrypted in a JKS or PKCS #12 file, and returns how many it saw. */
size_t java_store_add_found(struct java_store *store, const struct buffer *file);
/* As JKS, which every version reads, and without a password too. */
void java_store_write(const struct java_store *store, struct buffer *out);
void java_store_done(struct java_store *store);
