#include "gateway/tls/hello.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <string.h>

#include "cgfence/limits.h"
#include "gateway/http/target.h"

#define HANDSHAKE_HEADER_BYTES 4
#define SERVER_RANDOM_AT (TLS_RECORD_HEADER_BYTES + HANDSHAKE_HEADER_BYTES + 2)
/* The forerunner of ECH. Unlike ECH, nothing sends it as a decoy. */
#define EXTENSION_ENCRYPTED_SNI 0xffce

struct sighting {
	bool valid;
	char *name;
};

static size_t read_16(const void *bytes)
{
	const uint8_t *at = bytes;

	return (size_t)at[0] << 8 | at[1];
}

size_t tls_record_size(const struct buffer *in, size_t offset)
{
	if (in->length - offset < TLS_RECORD_HEADER_BYTES)
		return 0;
	const size_t size = TLS_RECORD_HEADER_BYTES + read_16(in->data + offset + 3);
	return size <= in->length - offset ? size : 0;
}

/* The hello must end with a record, or what follows it would reach the server unread. */
static int measure(const struct buffer *in)
{
	uint8_t header[HANDSHAKE_HEADER_BYTES] = { 0 };
	size_t offset = 0, carried = 0;

	while (offset < in->length && offset < LIMIT_CLIENT_HELLO_BYTES) {
		if (in->data[offset] != SSL3_RT_HANDSHAKE)
			return -EBADMSG;
		const size_t size = tls_record_size(in, offset);
		if (!size)
			break;
		const size_t payload = size - TLS_RECORD_HEADER_BYTES;
		if (!payload)
			return -EBADMSG;
		for (size_t i = 0; i < payload && carried + i < sizeof(header); i++)
			header[carried + i] = in->data[offset + TLS_RECORD_HEADER_BYTES + i];
		carried += payload;
		offset += size;

		const size_t wanted =
			sizeof(header) + ((size_t)header[1] << 16 | read_16(header + 2));
		if (wanted > LIMIT_CLIENT_HELLO_BYTES || offset > LIMIT_CLIENT_HELLO_BYTES)
			return -E2BIG;
		if (carried >= wanted)
			return carried == wanted ? (int)offset : -EBADMSG;
	}
	return in->length >= LIMIT_CLIENT_HELLO_BYTES ? -E2BIG : -EAGAIN;
}

/* A list of exactly one host name: with two, the server might heed the other. */
static char *only_name(const uint8_t *list, size_t size)
{
	if (size < 5 || read_16(list) != size - 2 || list[2] != TLSEXT_NAMETYPE_host_name ||
	    read_16(list + 3) != size - 5)
		return NULL;
	return host_normalise((const char *)list + 5, size - 5);
}

/* OpenSSL lists only the extensions that it knows or has been told of. */
static int note_name(SSL *tls, int *alert, UNUSED void *unused)
{
	struct sighting *sighting = SSL_get_app_data(tls);
	const uint8_t *extension;
	size_t size;

	sighting->valid =
		!SSL_client_hello_get0_ext(tls, EXTENSION_ENCRYPTED_SNI, &extension, &size);
	if (sighting->valid &&
	    SSL_client_hello_get0_ext(tls, TLSEXT_TYPE_server_name, &extension, &size)) {
		sighting->name = only_name(extension, size);
		sighting->valid = sighting->name != NULL;
	}
	*alert = SSL_AD_USER_CANCELLED;
	return SSL_CLIENT_HELLO_RETRY;
}

SSL_CTX *hello_context_new(void)
{
	SSL_CTX *context = SSL_CTX_new(TLS_server_method());

	if (!context ||
	    !SSL_CTX_add_custom_ext(context, EXTENSION_ENCRYPTED_SNI, SSL_EXT_CLIENT_HELLO, NULL,
				    NULL, NULL, NULL, NULL)) {
		SSL_CTX_free(context);
		return NULL;
	}
	SSL_CTX_set_client_hello_cb(context, note_name, NULL);
	return context;
}

int hello_read(SSL_CTX *context, const struct buffer *in, char **ret_name)
{
	const int size = measure(in);
	struct sighting sighting = { 0 };

	if (size < 0)
		return size;
	SSL *tls = context ? SSL_new(context) : NULL;
	if (!tls)
		return -ENOMEM;
	SSL_set_bio(tls, BIO_new_mem_buf(in->data, size), BIO_new(BIO_s_null()));
	SSL_set_app_data(tls, &sighting);
	SSL_accept(tls);
	SSL_free(tls);
	ERR_clear_error();
	if (!sighting.valid)
		return -EBADMSG;
	*ret_name = sighting.name;
	return size;
}

int hello_is_asked_again(const struct buffer *in)
{
	static const unsigned char marker[] = "HelloRetryRequest";
	uint8_t random[SHA256_DIGEST_LENGTH];

	if (in->length && in->data[0] != SSL3_RT_HANDSHAKE)
		return 0;
	if (in->length < SERVER_RANDOM_AT + sizeof(random))
		return -EAGAIN;
	if (!SHA256(marker, sizeof(marker) - 1, random))
		return 1;
	return memcmp(in->data + SERVER_RANDOM_AT, random, sizeof(random)) == 0;
}

void tls_add_alert(struct buffer *out, uint8_t description)
{
	const uint8_t record[] = { SSL3_RT_ALERT, 3, 3, 0, 2, SSL3_AL_FATAL, description };

	buffer_add(out, record, sizeof(record));
}
