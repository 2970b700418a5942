#include "sink/http_client.h"

#include <curl/curl.h>
#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/text.h"
#include "cgfence/limits.h"

#define ANSWER_BYTES_MAX (1 << 20)
#define EXCERPT_BYTES 200
/* Shorter words of a header, such as Bearer, are no secrets. */
#define LEAST_SECRET_BYTES 7
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 300L
#define GZIP_WINDOW (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

static CURL *client;
static struct curl_slist *headers;
static char curl_problem[CURL_ERROR_SIZE];
static bool compresses;

static size_t take_answer(const char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *answer = context;

	if (answer->length < ANSWER_BYTES_MAX)
		buffer_add(answer, bytes, size * count);
	return size * count;
}

static void add_header(const char *name, const char *value)
{
	AUTO_FREE char *line = xasprintf("%s: %s", name, value);

	headers = curl_slist_append(headers, line);
}

static void set_headers(json_t *settings, const struct http_format *format)
{
	bool names_type = false;
	const json_t *value;
	const char *name;

	json_object_foreach(json_object_get(settings, "headers"), name, value) {
		add_header(name, json_string_value(value));
		names_type |= strcasecmp(name, "Content-Type") == 0;
	}
	if (!names_type)
		add_header("Content-Type", format->content_type);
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

static char *full_url(const json_t *settings, const struct http_format *format)
{
	const char *url = json_get_text(settings, "url"), *path = json_get_text(settings, "path");

	if (!format->default_path || strlen(path) > 1)
		return xstrdup(url);
	return xasprintf("%.*s%s", (int)(strlen(url) - strlen(path)), url, format->default_path);
}

static int open_client(struct delivery *delivery, const struct http_format *format)
{
	json_t *settings = delivery->settings;
	const json_t *compress = json_object_get(settings, "compress");
	AUTO_FREE char *url = full_url(settings, format);

	client = curl_easy_init();
	if (!client)
		return fail(&delivery->error, -ENOMEM, "cannot set up libcurl");
	compresses = compress ? json_is_true(compress) : format->compresses;
	set_headers(settings, format);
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

int http_post(struct delivery *delivery, const struct http_format *format, struct buffer *body,
	      struct buffer *ret_answer)
{
	long status = 0, request_bytes = 0;
	curl_off_t pause = 0;

	RETURN_ON_ERROR(client ? 0 : open_client(delivery, format));
	if (compresses)
		gzip(body);
	curl_easy_setopt(client, CURLOPT_WRITEDATA, ret_answer);
	curl_easy_setopt(client, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->length);
	curl_easy_setopt(client, CURLOPT_POSTFIELDS, buffer_text(body));
	const CURLcode result = curl_easy_perform(client);
	curl_easy_getinfo(client, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(client, CURLINFO_REQUEST_SIZE, &request_bytes);
	curl_easy_getinfo(client, CURLINFO_RETRY_AFTER, &pause);
	delivery->asked_pause = pause;
	/* A server may hang up on a body that it has turned down. */
	if (result == CURLE_OK || status == STATUS_TOO_LARGE)
		return (int)status;
	return fail(&delivery->error, request_bytes ? -ECONNRESET : -EIO, "%s",
		    *curl_problem ? curl_problem : curl_easy_strerror(result));
}

static void blank_out(char *text, const char *secrets)
{
	AUTO_FREE char *copy = xstrdup(secrets ?: "");

	for (char *rest = copy, *word; (word = strsep(&rest, " :/@?&="));)
		for (char *at = text;
		     strlen(word) >= LEAST_SECRET_BYTES && (at = strstr(at, word));)
			at = (char *)memset(at, '*', strlen(word)) + strlen(word);
}

/* Loki wraps its words in a protocol buffer, so other bytes become spaces. */
char *http_excerpt(const json_t *settings, const char *bytes, size_t length)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const json_t *value;
	const char *name;

	for (size_t i = 0; i < length && text.length < EXCERPT_BYTES + LIMIT_SECRET_BYTES; i++)
		if (bytes[i] > ' ' && bytes[i] <= '~')
			buffer_add_byte(&text, bytes[i]);
		else if (text.length && text.data[text.length - 1] != ' ')
			buffer_add_byte(&text, ' ');
	AUTO_FREE char *line = xstrdup(buffer_text(&text));
	json_object_foreach(json_object_get(settings, "headers"), name, value)
		blank_out(line, json_string_value(value));
	blank_out(line, json_get_text(settings, "url"));
	length = MIN(text.length, EXCERPT_BYTES);
	while (length && strchr(" .", line[length - 1]))
		length--;
	return xstrndup(line, length);
}

void http_hang_up(void)
{
	curl_easy_cleanup(TAKE(client));
	curl_slist_free_all(TAKE(headers));
}
