#include "gateway/tls/contexts.h"

#include <glob.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/memory.h"

#define HTTP_1 "\x08http/1.1"
#define HTTP_2 "\x02h2"

static const unsigned char http_1[] = HTTP_1, http_2_or_1[] = HTTP_2 HTTP_1;

static SSL_CTX *context_new(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE |
					  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
					  SSL_MODE_RELEASE_BUFFERS);
	/* Sandboxes share the context, so nothing is resumed. */
	SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_num_tickets(context, 0);
	return context;
}

static int choose_protocol(UNUSED SSL *tls, const unsigned char **ret, unsigned char *ret_length,
			   const unsigned char *offers, unsigned size, UNUSED void *unused)
{
	return SSL_select_next_proto((unsigned char **)ret, ret_length, http_2_or_1,
				     sizeof(http_2_or_1) - 1, offers,
				     size) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_NOACK;
}

SSL_CTX *serving_context_new(void)
{
	SSL_CTX *context = context_new(TLS_server_method());

	if (!context)
		return NULL;
	/* A request says where it ends, so a client's missing farewell hides nothing. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
	return context;
}

/* A folder of hashed names is read on demand; the bundle costs time and memory up front. */
static bool system_folder_is_hashed(void)
{
	AUTO_FREE char *pattern = xasprintf("%s/*.0", X509_get_default_cert_dir());
	glob_t found = { 0 };
	const bool hashed = glob(pattern, GLOB_NOSORT, NULL, &found) == 0;

	globfree(&found);
	return hashed;
}

SSL_CTX *verifying_context_new(const char *ca_file)
{
	SSL_CTX *context = context_new(TLS_client_method());

	if (context && SSL_CTX_set_alpn_protos(context, http_1, sizeof(http_1) - 1) == 0 &&
	    SSL_CTX_set_default_verify_dir(context) &&
	    (system_folder_is_hashed() || SSL_CTX_set_default_verify_file(context)) &&
	    (!ca_file || SSL_CTX_load_verify_file(context, ca_file))) {
		SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
		return context;
	}
	SSL_CTX_free(context);
	return NULL;
}

SSL *verifying_client_new(SSL_CTX *context, const char *name, bool offers_http2)
{
	SSL *tls = context ? SSL_new(context) : NULL;

	if (!tls || !SSL_set_tlsext_host_name(tls, name) || !SSL_set1_host(tls, name) ||
	    (offers_http2 && SSL_set_alpn_protos(tls, http_2_or_1, sizeof(http_2_or_1) - 1) != 0)) {
		SSL_free(tls);
		return NULL;
	}
	SSL_set_hostflags(tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	SSL_set_connect_state(tls);
	return tls;
}

bool tls_chose_http2(const SSL *tls)
{
	const unsigned char *chosen;
	unsigned length;

	SSL_get0_alpn_selected(tls, &chosen, &length);
	return length == strlen("h2") && memcmp(chosen, "h2", length) == 0;
}
