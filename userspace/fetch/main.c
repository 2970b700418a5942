/*
 * cgfence-fetch: downloads a bundle and its signature for cgfenced. It is not trusted: another
 * process checks the signature.
 */
#include <curl/curl.h>
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "process/job_main.h"
#include "rules/hosts.h"

#define SIGNATURE_ENDING ".minisig"
#define SIGNATURE_BYTES (16 << 10)
#define ETAG_BYTES 256
#define MOST_REDIRECTS 3L
#define HTTP_OK 200
#define HTTP_NOT_MODIFIED 304

struct download {
	const char *what;
	size_t limit;
	struct buffer body;
	bool too_large, unchanged;
};

static void download_done(struct download *download)
{
	buffer_done(&download->body);
}

static void close_session(CURL **session)
{
	curl_easy_cleanup(*session);
}

static void free_url(CURLU **url)
{
	curl_url_cleanup(*url);
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
	struct download *download = context;

	download->too_large = download->body.length + size * count > download->limit;
	if (download->too_large)
		return 0;
	buffer_add(&download->body, bytes, size * count);
	return size * count;
}

static char *part_of(CURLU *url, CURLUPart which)
{
	char *part = NULL;

	curl_url_get(url, which, &part, 0);
	char *copy = xstrdup(part ?: "");
	curl_free(part);
	return copy;
}

static void use_proxy(CURL *session, const json_t *input, CURLU *url)
{
	AUTO_FREE char *host = part_of(url, CURLUPART_HOST);
	AUTO_FREE char *login = json_to_bytes(json_object_get(input, "proxy_login"));
	AUTO_STRLIST struct strlist exempt = { 0 };
	const char *proxy = json_get_text(input, "proxy");

	json_to_strlist(json_object_get(input, "no_proxy"), &exempt);
	FOR_EACH(pattern, &exempt)
		if (host_pattern_matches(*pattern, host))
			proxy = NULL;
	AUTO_FREE char *place =
		!proxy ? xstrdup("")
		       : xasprintf(strchr(proxy, ':') ? "http://[%s]:%lld" : "http://%s:%lld",
				   proxy, json_get_integer(input, "proxy_port"));
	curl_easy_setopt(session, CURLOPT_PROXY, place);
	char *password = proxy && login ? strchr(login, ':') : NULL;
	if (password)
		*password++ = '\0';
	curl_easy_setopt(session, CURLOPT_PROXYUSERNAME, proxy ? login : NULL);
	curl_easy_setopt(session, CURLOPT_PROXYPASSWORD, password);
}

static void configure(CURL *session, const json_t *input, CURLU *url)
{
	AUTO_FREE char *ca_file = json_to_bytes(json_object_get(input, "ca_file"));

	curl_easy_setopt(session, CURLOPT_PROTOCOLS_STR, "https,file");
	curl_easy_setopt(session, CURLOPT_REDIR_PROTOCOLS_STR, "https");
	curl_easy_setopt(session, CURLOPT_FOLLOWLOCATION, 1L);
	curl_easy_setopt(session, CURLOPT_MAXREDIRS, MOST_REDIRECTS);
	curl_easy_setopt(session, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(session, CURLOPT_ACCEPT_ENCODING, "gzip");
	curl_easy_setopt(session, CURLOPT_USERAGENT, "cgfence/" CGFENCE_VERSION);
	curl_easy_setopt(session, CURLOPT_TIMEOUT, (long)json_get_integer(input, "seconds"));
	curl_easy_setopt(session, CURLOPT_WRITEFUNCTION, take_bytes);
	if (ca_file)
		curl_easy_setopt(session, CURLOPT_CAINFO, ca_file);
	use_proxy(session, input, url);
}

/* The URL is never repeated in an error, since it may hold a password. */
static int get(CURL *session, CURLU *url, const char *etag, struct download *download,
	       struct error *error)
{
	AUTO_FREE char *address = part_of(url, CURLUPART_URL);
	AUTO_FREE char *condition = xasprintf("If-None-Match: %s", etag ?: "");
	struct curl_slist *headers = etag ? curl_slist_append(NULL, condition) : NULL;
	char detail[CURL_ERROR_SIZE] = "";
	long status = 0;

	curl_easy_setopt(session, CURLOPT_URL, address);
	curl_easy_setopt(session, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(session, CURLOPT_WRITEDATA, download);
	curl_easy_setopt(session, CURLOPT_ERRORBUFFER, detail);
	const CURLcode code = curl_easy_perform(session);
	curl_easy_getinfo(session, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_setopt(session, CURLOPT_ERRORBUFFER, NULL);
	curl_slist_free_all(headers);

	download->unchanged = etag && status == HTTP_NOT_MODIFIED;
	if (download->too_large)
		return fail(error, -EFBIG, "%s is larger than %zu bytes", download->what,
			    download->limit);
	if (code != CURLE_OK)
		return fail(error, -EIO, "cannot fetch %s: %s", download->what,
			    *detail ? detail : curl_easy_strerror(code));
	if (status != HTTP_OK && !download->unchanged && !text_after(address, "file:"))
		return fail(error, -EIO, "cannot fetch %s: the server answers %ld", download->what,
			    status);
	return 0;
}

static bool is_etag(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at < ' ' || *at > '~')
			return false;
	return *text && strlen(text) <= ETAG_BYTES;
}

static json_t *etag_of(CURL *session)
{
	struct curl_header *header = NULL;

	return curl_easy_header(session, "ETag", 0, CURLH_HEADER, -1, &header) == CURLHE_OK &&
			       is_etag(header->value)
		       ? json_string(header->value)
		       : json_null();
}

static void add_body(json_t *answer, const char *key, const struct download *download)
{
	AUTO_FREE char *text = text_escape(buffer_text(&download->body), download->body.length);

	json_object_set_new(answer, key, json_string(text));
}

static int fetch(const json_t *input, struct job_output *output, struct error *error)
{
	json_t *answer = output->answer;
	AUTO(download_done) struct download bundle = { "the bundle", .limit = LIMIT_BUNDLE_BYTES };
	AUTO(download_done)
	struct download signature = { "its signature", .limit = SIGNATURE_BYTES };
	AUTO(close_session) CURL *session = curl_easy_init();
	AUTO(free_url) CURLU *url = curl_url();
	AUTO_FREE char *address = json_to_bytes(json_object_get(input, "url"));
	const char *etag = json_get_text(input, "etag");

	if (!session || !url || curl_url_set(url, CURLUPART_URL, address ?: "", 0) != CURLUE_OK)
		return fail(error, -EINVAL, "`bundle.url` is not a URL. Write spaces as %%20");
	configure(session, input, url);
	int result = get(session, url, etag && is_etag(etag) ? etag : NULL, &bundle, error);
	if (result < 0 || bundle.unchanged)
		return result ?: json_object_set_new(answer, "unchanged", json_true());
	json_object_set_new(answer, "etag", etag_of(session));

	AUTO_FREE char *path = part_of(url, CURLUPART_PATH);
	AUTO_FREE char *beside = xasprintf("%s" SIGNATURE_ENDING, path);
	curl_url_set(url, CURLUPART_PATH, beside, 0);
	result = get(session, url, NULL, &signature, error);
	if (result < 0)
		return result;
	add_body(answer, "bundle", &bundle);
	add_body(answer, "signature", &signature);
	return 0;
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_FETCH, arguments, fetch);
}
