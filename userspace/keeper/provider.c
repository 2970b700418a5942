#include "keeper/provider.h"

#include <curl/curl.h>
#include <errno.h>

#include "base/keeper.h"

#define PATIENCE_SECONDS 30L

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *body = context;

	if (body->length + size * count > KEEPER_MESSAGE_BYTES / 2)
		return 0;
	buffer_add(body, bytes, size * count);
	return size * count;
}

/* NOLINTNEXTLINE(bugprone-easily-swappable-parameters): libcurl sets these. */
static int on_progress(void *lock, UNUSED curl_off_t a, UNUSED curl_off_t b, UNUSED curl_off_t c,
		       UNUSED curl_off_t d)
{
	lock_touch(lock);
	return 0;
}

int provider_ask(const struct login_kind *kind, const json_t *request, struct lock *lock,
		 struct buffer *ret_body, struct error *error)
{
	AUTO_FREE char *url = xasprintf("https://%s%s", kind->token_host, kind->token_path);
	AUTO_FREE char *text = json_dumps(request, JSON_COMPACT);
	struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
	const char *authorities = getenv("SSL_CERT_FILE");
	CURL *session = curl_easy_init();
	long status = 0;

	curl_easy_setopt(session, CURLOPT_URL, url);
	curl_easy_setopt(session, CURLOPT_POSTFIELDS, text);
	curl_easy_setopt(session, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(session, CURLOPT_USERAGENT, "cgfence/" CGFENCE_VERSION);
	curl_easy_setopt(session, CURLOPT_ACCEPT_ENCODING, "");
	curl_easy_setopt(session, CURLOPT_TIMEOUT, PATIENCE_SECONDS);
	curl_easy_setopt(session, CURLOPT_WRITEFUNCTION, take_bytes);
	curl_easy_setopt(session, CURLOPT_WRITEDATA, ret_body);
	curl_easy_setopt(session, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(session, CURLOPT_XFERINFODATA, lock);
	curl_easy_setopt(session, CURLOPT_NOPROGRESS, 0L);
	if (authorities && *authorities)
		curl_easy_setopt(session, CURLOPT_CAINFO, authorities);
	const CURLcode code = curl_easy_perform(session);
	curl_easy_getinfo(session, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_cleanup(session);
	curl_slist_free_all(headers);
	if (code != CURLE_OK)
		return fail(error, -EIO, "%s: %s", kind->token_host, curl_easy_strerror(code));
	return (int)status;
}
