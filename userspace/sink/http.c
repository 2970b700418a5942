#include "sink/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"

#define ANSWER_BYTES_MAX (1 << 16)
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 300L
#define GZIP_WINDOW (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
/* A record that is refused at this size is not refused for its size. */
#define SMALL_RECORD_BYTES 2048

enum status {
	STATUS_BAD_REQUEST = 400,
	STATUS_TOO_LARGE = 413,
	STATUS_UNPROCESSABLE = 422,
};

static CURL *client;
static struct curl_slist *headers;
static struct buffer answer;
static char curl_problem[CURL_ERROR_SIZE];
static bool compresses;

static size_t take_answer(const char *bytes, size_t size, size_t count, UNUSED void *unused)
{
	if (answer.length < ANSWER_BYTES_MAX)
		buffer_add(&answer, bytes, size * count);
	return size * count;
}

static void add_header(const char *name, const char *value)
{
	AUTO_FREE char *line = xasprintf("%s: %s", name, value);

	headers = curl_slist_append(headers, line);
}

static void set_headers(json_t *settings, const struct http_dialect *dialect)
{
	bool names_type = false;
	const json_t *value;
	const char *name;

	json_object_foreach(json_object_get(settings, "headers"), name, value) {
		add_header(name, json_string_value(value));
		names_type |= strcasecmp(name, "Content-Type") == 0;
	}
	if (!names_type)
		add_header("Content-Type", dialect->content_type);
	if (compresses)
		add_header("Content-Encoding", "gzip");
	headers = curl_slist_append(headers, "Expect:");
	curl_easy_setopt(client, CURLOPT_HTTPHEADER, headers);
}

static CURLcode set_pem(CURLoption option, const json_t *settings, const char *member)
{
	AUTO_FREE char *pem = json_to_bytes(json_object_get(settings, member));
	struct curl_blob blob = { pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY };

	return pem ? curl_easy_setopt(client, option, &blob) : CURLE_OK;
}

static char *full_url(const json_t *settings, const struct http_dialect *dialect)
{
	const char *url = json_get_text(settings, "url"), *path = json_get_text(settings, "path");

	if (!dialect->default_path || strlen(path) > 1)
		return xstrdup(url);
	return xasprintf("%.*s%s", (int)(strlen(url) - strlen(path)), url, dialect->default_path);
}

static int open_client(struct delivery *delivery, const struct http_dialect *dialect)
{
	json_t *settings = delivery->settings;
	const json_t *compress = json_object_get(settings, "compress");
	AUTO_FREE char *url = full_url(settings, dialect);

	client = curl_easy_init();
	if (!client)
		return fail(&delivery->error, -ENOMEM, "cannot set up libcurl");
	compresses = compress ? json_is_true(compress) : dialect->compresses;
	set_headers(settings, dialect);
	curl_easy_setopt(client, CURLOPT_USERAGENT, "cgfence/" CGFENCE_VERSION);
	curl_easy_setopt(client, CURLOPT_ERRORBUFFER, curl_problem);
	curl_easy_setopt(client, CURLOPT_WRITEFUNCTION, take_answer);
	curl_easy_setopt(client, CURLOPT_ACCEPT_ENCODING, "gzip");
	curl_easy_setopt(client, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl_easy_setopt(client, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	curl_easy_setopt(client, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(client, CURLOPT_LOW_SPEED_TIME, (long)COLLECTOR_PATIENCE_SECONDS);
	curl_easy_setopt(client, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
	curl_easy_setopt(client, CURLOPT_KEYPASSWD, "");
	/* With `ca_file`, the machine's own authorities do not count. */
	if (json_object_get(settings, "ca")) {
		curl_easy_setopt(client, CURLOPT_CAINFO, NULL);
		curl_easy_setopt(client, CURLOPT_CAPATH, NULL);
	}
	const CURLcode result =
		curl_easy_setopt(client, CURLOPT_URL, url)
			?: curl_easy_setopt(client, CURLOPT_PROXY,
					    json_get_text(settings, "proxy") ?: "")
			?: set_pem(CURLOPT_CAINFO_BLOB, settings, "ca")
			?: set_pem(CURLOPT_SSLCERT_BLOB, settings, "certificate")
			?: set_pem(CURLOPT_SSLKEY_BLOB, settings, "key");
	return result ? fail(&delivery->error, -EINVAL, "cannot set up libcurl: %s",
			     curl_easy_strerror(result))
		      : 0;
}

static void gzip(struct buffer *body)
{
	AUTO_BUFFER struct buffer plain = *body;
	z_stream stream = { .next_in = (const Bytef *)buffer_text(&plain),
			    .avail_in = (uInt)plain.length };

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = (uInt)deflateBound(&stream, plain.length);
	body->capacity = stream.avail_out + 1;
	body->data = xcalloc(body->capacity, 1);
	stream.next_out = (Bytef *)body->data;
	deflate(&stream, Z_FINISH);
	body->length = stream.total_out;
	deflateEnd(&stream);
}

/* Returns the answer's status. */
static int post(struct delivery *delivery, const struct http_dialect *dialect,
		const struct record *records, size_t count)
{
	AUTO_BUFFER struct buffer body = { 0 };
	long status = 0;

	dialect->encode(records, count, &body);
	if (compresses)
		gzip(&body);
	buffer_done(&answer);
	curl_easy_setopt(client, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.length);
	curl_easy_setopt(client, CURLOPT_POSTFIELDS, buffer_text(&body));
	const CURLcode result = curl_easy_perform(client);
	curl_easy_getinfo(client, CURLINFO_RESPONSE_CODE, &status);
	/* A server may hang up on a body that it has turned down. */
	if (result != CURLE_OK && status != STATUS_TOO_LARGE)
		return fail(&delivery->error, -EIO, "%s",
			    *curl_problem ? curl_problem : curl_easy_strerror(result));
	return (int)status;
}

static bool is_success(int status)
{
	return status / 100 == 2;
}

static int give_up(struct delivery *delivery, int status)
{
	curl_off_t pause = 0;

	curl_easy_getinfo(client, CURLINFO_RETRY_AFTER, &pause);
	delivery->asked_pause = pause;
	return status < 0 ? status
			  : fail(&delivery->error, -EIO, "the collector answers with status %d",
				 status);
}

static bool blames_the_records(int status)
{
	return status == STATUS_BAD_REQUEST || status == STATUS_TOO_LARGE ||
	       status == STATUS_UNPROCESSABLE;
}

/*
 * One record that can never be delivered must not hold up the rest, so it is narrowed down and
 * counted. A collector that turns down an empty batch too is set up wrongly, and all wait for it.
 */
static int deliver_part(struct delivery *delivery, const struct http_dialect *dialect,
			struct record *records, size_t count)
{
	const int status = post(delivery, dialect, records, count);

	if (is_success(status)) {
		const json_int_t rejected =
			dialect->count_rejected ? dialect->count_rejected(&answer) : 0;

		delivery->refused += MIN(MAX(rejected, 0), (json_int_t)count);
		return 0;
	}
	if (!blames_the_records(status))
		return give_up(delivery, status);
	if (count > 1)
		return deliver_part(delivery, dialect, records, count / 2)
			       ?: deliver_part(delivery, dialect, records + count / 2,
					       count - count / 2);
	if (strlen(records->text) > SMALL_RECORD_BYTES &&
	    record_shorten(records, delivery->as_ocsf))
		return deliver_part(delivery, dialect, records, 1);
	const int status_of_nothing = post(delivery, dialect, records, 0);
	if (!is_success(status_of_nothing))
		return give_up(delivery, status_of_nothing);
	delivery->refused++;
	return 0;
}

int http_deliver(struct delivery *delivery, const struct http_dialect *dialect,
		 struct record *records, size_t count)
{
	return (client ? 0 : open_client(delivery, dialect))
		       ?: deliver_part(delivery, dialect, records, count);
}

void http_hang_up(void)
{
	curl_easy_cleanup(TAKE(client));
	curl_slist_free_all(TAKE(headers));
	buffer_done(&answer);
}
