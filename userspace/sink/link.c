#include "sink/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/file.h"
#include "base/text.h"

#define CONNECT_SECONDS 10
#define ACKNOWLEDGEMENT_POLL_MS 20

static int set_patience(int fd, time_t seconds)
{
	const struct timeval patience = { .tv_sec = seconds };

	return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience))
		       ?: setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
}

static const char *describe(int number)
{
	return strerror(number == EAGAIN || number == EINPROGRESS ? ETIMEDOUT : number ?: EPIPE);
}

static int dial(struct link *link, const char *host, const char *port, int type,
		struct error *error)
{
	struct addrinfo *found = NULL;
	const int result =
		getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = type }, &found);
	int failure = 0;

	if (result != 0)
		return fail(error, -EHOSTUNREACH, "cannot resolve %s: %s", host,
			    gai_strerror(result));
	for (const struct addrinfo *each = found; each && link->fd < 0; each = each->ai_next) {
		AUTO_CLOSE int fd = socket(each->ai_family, type | SOCK_CLOEXEC, 0);

		if (fd >= 0 && set_patience(fd, CONNECT_SECONDS) == 0 &&
		    connect(fd, each->ai_addr, each->ai_addrlen) == 0 &&
		    set_patience(fd, COLLECTOR_PATIENCE_SECONDS) == 0)
			link->fd = TAKE_FD(fd);
		failure = errno;
	}
	freeaddrinfo(found);
	return link->fd < 0 ? fail(error, -EHOSTUNREACH, "cannot connect to port %s of %s: %s",
				   port, host, describe(failure))
			    : 0;
}

static int complain(const struct link *link, const char *doing, struct error *error)
{
	const int number = errno;
	const long verdict = link->tls ? SSL_get_verify_result(link->tls) : X509_V_OK;
	const char *reason = verdict == X509_V_OK ? ERR_reason_error_string(ERR_peek_error())
						  : X509_verify_cert_error_string(verdict);

	return fail(error, -EIO, "%s: %s", doing, reason ?: describe(number));
}

static int trust_one(SSL_CTX *context, X509 *certificate, UNUSED int index)
{
	return X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
}

static int present_one(SSL_CTX *context, X509 *certificate, int index)
{
	return index ? (int)SSL_CTX_add1_chain_cert(context, certificate)
		     : SSL_CTX_use_certificate(context, certificate);
}

static bool take_certificates(SSL_CTX *context, const char *pem,
			      int (*take)(SSL_CTX *context, X509 *certificate, int index))
{
	BIO *input = BIO_new_mem_buf(pem, -1);
	bool good = true;
	int count = 0;

	for (X509 *each; good && (each = PEM_read_bio_X509(input, NULL, NULL, NULL));
	     X509_free(each))
		good = take(context, each, count++);
	BIO_free(input);
	if (good && count)
		ERR_clear_error();
	return good && count;
}

static bool take_key(SSL_CTX *context, const char *pem)
{
	BIO *input = BIO_new_mem_buf(pem, -1);
	EVP_PKEY *key = PEM_read_bio_PrivateKey(input, NULL, NULL, (char[]){ "" });
	const bool good =
		key && SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context);

	EVP_PKEY_free(key);
	BIO_free(input);
	return good;
}

static int prepare_tls(struct link *link, const json_t *settings, struct error *error)
{
	const char *ca = json_get_text(settings, "ca");
	const char *certificate = json_get_text(settings, "certificate");
	SSL_CTX *context = SSL_CTX_new(TLS_client_method());
	int result = 0;

	if (!context || !(ca ? take_certificates(context, ca, trust_one)
			     : SSL_CTX_set_default_verify_paths(context)))
		result = complain(link, "cannot load the authorities", error);
	else if (certificate && (!take_certificates(context, certificate, present_one) ||
				 !take_key(context, json_get_text(settings, "key"))))
		result = complain(link, "cannot use cert_file with key_file", error);
	else if (!(link->tls = SSL_new(context)))
		result = complain(link, "cannot set up TLS", error);
	SSL_CTX_free(context);
	return result;
}

static int shake_hands(struct link *link, const char *host, struct error *error)
{
	X509_VERIFY_PARAM *demands = SSL_get0_param(link->tls);
	const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(demands, host);

	ERR_clear_error();
	SSL_set_verify(link->tls, SSL_VERIFY_PEER, NULL);
	SSL_set_options(link->tls, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
	SSL_set_hostflags(link->tls, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	/* As in libcurl, `ca_file` may name an intermediate authority. */
	X509_VERIFY_PARAM_set_flags(demands, X509_V_FLAG_PARTIAL_CHAIN);
	errno = 0;
	if (!SSL_set_min_proto_version(link->tls, TLS1_2_VERSION) ||
	    (!is_address &&
	     (!SSL_set1_host(link->tls, host) || !SSL_set_tlsext_host_name(link->tls, host))) ||
	    !SSL_set_fd(link->tls, link->fd) || SSL_connect(link->tls) != 1)
		return complain(link, "TLS failed", error);
	return 0;
}

int link_connect(struct link *link, const json_t *settings, struct error *error)
{
	const char *scheme = json_get_text(settings, "scheme");
	const char *host = json_get_text(settings, "host");
	const bool secure = text_equal(scheme, "tls");
	const char *port = json_get_text(settings, "port") ?: secure ? "6514" : "514";

	if (!secure)
		return dial(link, host, port, text_equal(scheme, "udp") ? SOCK_DGRAM : SOCK_STREAM,
			    error);
	return prepare_tls(link, settings, error)
		       ?: dial(link, host, port, SOCK_STREAM, error)
			       ?: shake_hands(link, host, error);
}

int link_write(struct link *link, const struct buffer *bytes, struct error *error)
{
	size_t written;

	if (link->tls ? SSL_write_ex(link->tls, bytes->data, bytes->length, &written)
		      : fd_write_all(link->fd, bytes->data, bytes->length) == 0)
		return 0;
	return complain(link, "cannot send", error);
}

/* Throws away what the server says. Returns 0 at its end, or else why there is no more. */
static int drain(struct link *link, int64_t deadline)
{
	char ignored[4096];

	while (deadline_left(deadline)) {
		errno = 0;
		const ssize_t got = link->tls ? SSL_read(link->tls, ignored, sizeof(ignored))
					      : read(link->fd, ignored, sizeof(ignored));

		if (got > 0)
			continue;
		if (link->tls ? SSL_get_error(link->tls, (int)got) == SSL_ERROR_ZERO_RETURN
			      : got == 0)
			return 0;
		return errno ?: EPROTO;
	}
	return errno = ETIMEDOUT;
}

int link_check(struct link *link, struct error *error)
{
	fcntl(link->fd, F_SETFL, O_NONBLOCK);
	const int reason = drain(link, deadline_in(COLLECTOR_PATIENCE_SECONDS * 1000));

	fcntl(link->fd, F_SETFL, 0);
	errno = reason;
	if (reason == EAGAIN)
		return 0;
	return reason ? complain(link, "the collector refuses", error)
		      : fail(error, -EPIPE, "the collector closed the connection");
}

/* A server that had gone before the last bytes came resets the connection only after its end. */
static int await_acknowledgement(const struct link *link, int64_t deadline)
{
	int failure = 0, unacknowledged = 1;

	for (; deadline_left(deadline); poll(NULL, 0, ACKNOWLEDGEMENT_POLL_MS)) {
		getsockopt(link->fd, SOL_SOCKET, SO_ERROR, &failure,
			   &(socklen_t){ sizeof(failure) });
		/* Our own end takes one place in the queue. */
		if (failure ||
		    (ioctl(link->fd, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged <= 1))
			return errno = failure;
	}
	return errno = ETIMEDOUT;
}

int link_finish(struct link *link, struct error *error)
{
	const int64_t deadline = deadline_in(COLLECTOR_PATIENCE_SECONDS * 1000);
	const int result = link_check(link, error);

	if (result < 0)
		return result;
	/* Over TLS the server may have answered, and closed, before shutdown() is called. */
	if ((link->tls && SSL_shutdown(link->tls) < 0) ||
	    (shutdown(link->fd, SHUT_WR) < 0 && !link->tls) || drain(link, deadline) != 0 ||
	    await_acknowledgement(link, deadline) != 0)
		return complain(link, "the collector did not read to the end", error);
	return 0;
}

void link_close(struct link *link)
{
	if (link->tls && link->fd >= 0 && fcntl(link->fd, F_SETFL, O_NONBLOCK) == 0 &&
	    SSL_is_init_finished(link->tls))
		SSL_shutdown(link->tls);
	/* Closing on unread bytes, such as a session ticket, would discard what is yet to be sent.
	 */
	if (link->fd >= 0)
		recv(link->fd, NULL, INT16_MAX, MSG_DONTWAIT | MSG_TRUNC);
	SSL_free(TAKE(link->tls));
	close_fd(&link->fd);
}
