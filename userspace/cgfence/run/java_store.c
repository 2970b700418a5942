#include "cgfence/run/java_store.h"

#include <resolv.h>
#include <sha1.h>
#include <stdbool.h>
#include <string.h>

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define DER_BITS 0x03
#define DER_SEQUENCE 0x30
#define DER_LONG_LENGTH 0x80
#define JKS_MAGIC 0xfeedfeed
#define JKS_VERSION 2
#define JKS_TRUSTED_ENTRY 2
#define JKS_SALT "Mighty Aphrodite"
#define MOST_CERTIFICATES 10000

/* If an element with that tag begins at *at, steps into it and returns its end. Otherwise NULL. */
static const uint8_t *enter(const uint8_t **at, const uint8_t *end, uint8_t tag)
{
	const uint8_t *next = *at;

	if (end - next < 2 || *next++ != tag)
		return NULL;
	size_t length = *next++;

	if (length >= DER_LONG_LENGTH) {
		size_t digits = length - DER_LONG_LENGTH;

		if (digits > 3 || digits > (size_t)(end - next))
			return NULL;
		for (length = 0; digits; digits--)
			length = length << 8 | *next++;
	}
	if (!length || length > (size_t)(end - next))
		return NULL;
	*at = next;
	return next + length;
}

/* The size of what has a certificate's outline: content, algorithm and signature. Or 0. */
static size_t certificate_size(const uint8_t *bytes, size_t most)
{
	static const uint8_t parts[] = { DER_SEQUENCE, DER_SEQUENCE, DER_BITS };
	const uint8_t *at = bytes, *end = enter(&at, bytes + most, DER_SEQUENCE);

	for (size_t i = 0; end && at && i < COUNT_OF(parts); i++)
		at = enter(&at, end, parts[i]);
	return at == end ? (size_t)(end - bytes) : 0;
}

static void add(struct java_store *store, const uint8_t *bytes, size_t length)
{
	FOR_EACH(known, store)
		if (known->length == length && memcmp(known->data, bytes, length) == 0)
			return;
	if (store->count < MOST_CERTIFICATES)
		buffer_add(ARRAY_ADD(store), bytes, length);
}

/* One damaged entry would make Java refuse the whole store, so those are left out. */
void java_store_add_pem(struct java_store *store, const char *text)
{
	while ((text = strstr(text, PEM_BEGIN))) {
		text += strlen(PEM_BEGIN);
		const size_t size = strcspn(text, "-");
		AUTO_FREE char *digits = xstrndup(text, size);
		AUTO_FREE uint8_t *bytes = xcalloc(size + 1, 1);
		const int length = b64_pton(digits, bytes, size);

		if (length > 0 && certificate_size(bytes, (size_t)length) == (size_t)length)
			add(store, bytes, (size_t)length);
	}
}

size_t java_store_add_found(struct java_store *store, const struct buffer *file)
{
	const uint8_t *bytes = (const uint8_t *)buffer_text(file);
	size_t count = 0;

	for (size_t at = 0; at < file->length;) {
		const size_t size = certificate_size(bytes + at, file->length - at);

		if (size)
			add(store, bytes + at, size);
		count += size > 0;
		at += size ?: 1;
	}
	return count;
}

static void add_number(struct buffer *out, uint64_t number, int bytes)
{
	while (bytes--)
		buffer_add_byte(out, (char)(number >> (8 * bytes)));
}

static void add_name(struct buffer *out, const char *name)
{
	add_number(out, strlen(name), 2);
	buffer_add_text(out, name);
}

static void add_digest(struct buffer *out)
{
	AUTO_BUFFER struct buffer key = { 0 };
	uint8_t digest[SHA1_DIGEST_LENGTH];
	SHA1_CTX context;

	for (const char *at = JAVA_STORE_PASSWORD; *at; at++)
		add_number(&key, (uint8_t)*at, 2);
	buffer_add_text(&key, JKS_SALT);
	SHA1Init(&context);
	SHA1Update(&context, (const uint8_t *)key.data, key.length);
	SHA1Update(&context, (const uint8_t *)out->data, out->length);
	SHA1Final(digest, &context);
	buffer_add(out, digest, sizeof(digest));
}

void java_store_write(const struct java_store *store, struct buffer *out)
{
	add_number(out, JKS_MAGIC, 4);
	add_number(out, JKS_VERSION, 4);
	add_number(out, store->count, 4);
	FOR_EACH(certificate, store) {
		AUTO_FREE char *alias = xasprintf("authority-%td", certificate - store->items);

		add_number(out, JKS_TRUSTED_ENTRY, 4);
		add_name(out, alias);
		add_number(out, 0, 8); /* when it was added */
		add_name(out, "X.509");
		add_number(out, certificate->length, 4);
		buffer_add(out, certificate->data, certificate->length);
	}
	add_digest(out);
}

void java_store_done(struct java_store *store)
{
	FOR_EACH(certificate, store)
		buffer_done(certificate);
	free(store->items);
	*store = (struct java_store){ 0 };
}
