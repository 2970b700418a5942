#include "cgfence/run/ca_bundle.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/run/java_trust.h"
#include "rules/hosts.h"

#define BUNDLE "/cgfence-bundle.pem"
#define EXTRA "/cgfence-ca.pem"
#define OWN_VARIABLE "CGFENCE_CA_FILE"
#define NODE_VARIABLE "NODE_EXTRA_CA_CERTS"
#define BUNDLE_BYTES (16 << 20)

/* Each of these replaces a program's authorities. The first is OpenSSL's. */
static const char *const bundle_variables[] = {
	"SSL_CERT_FILE",      "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO",
	"REQUESTS_CA_BUNDLE", "PIP_CERT",          "CARGO_HTTP_CAINFO",
	"AWS_CA_BUNDLE",      "NIX_SSL_CERT_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
};

static const char *const system_bundles[] = {
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
};

bool trust_is_needed(const struct policy *policy, bool nested)
{
	return policy_inspects(policy) || (nested && getenv(OWN_VARIABLE));
}

static void point(struct strlist *environment, const char *name, const char *tmp, const char *file)
{
	size_t kept = 0;

	FOR_EACH(entry, environment) {
		const char *rest = text_after(*entry, name);

		if (rest && *rest == '=')
			free(*entry);
		else
			environment->items[kept++] = *entry;
	}
	environment->count = kept;
	strlist_adopt(environment, xasprintf("%s=%s%s", name, tmp, file));
}

void trust_point(const char *tmp, struct strlist *environment, struct strlist *notes)
{
	for (size_t i = 0; i < COUNT_OF(bundle_variables); i++)
		point(environment, bundle_variables[i], tmp, BUNDLE);
	point(environment, NODE_VARIABLE, tmp, EXTRA);
	point(environment, OWN_VARIABLE, tmp, EXTRA);
	java_trust_point(tmp, environment, notes);
}

/* Only certificates are copied: such a file may hold a key too. */
static bool add_certificates(struct buffer *into, const char *path)
{
	static const char end_line[] = "-----END CERTIFICATE-----";
	AUTO_BUFFER struct buffer text = { 0 };

	if (!path || file_read(AT_FDCWD, path, BUNDLE_BYTES, &text) < 0)
		return false;
	for (const char *start = buffer_text(&text), *end;
	     (start = strstr(start, "-----BEGIN CERTIFICATE-----")) &&
	     (end = strstr(start, end_line));
	     start = end) {
		buffer_add(into, start, (size_t)(end - start));
		buffer_printf(into, "%s\n", end_line);
	}
	return true;
}

static int write_file(const char *tmp, const char *file, struct buffer *text, const char *authority,
		      struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s%s", tmp, file);

	buffer_add_text(text, authority ?: "");
	const int result = file_replace(path, buffer_text(text), 0600);
	return result < 0 ? fail(error, result, "cannot write %s: %s", path, strerror(-result)) : 0;
}

int trust_write(const char *tmp, const char *authority, const struct strlist *environment,
		struct error *error)
{
	AUTO_BUFFER struct buffer bundle = { 0 };
	AUTO_BUFFER struct buffer extra = { 0 };
	AUTO_STRLIST struct strlist seen = { 0 };
	bool has_base = false;

	for (size_t i = 0; i < COUNT_OF(bundle_variables); i++) {
		const char *path = getenv(bundle_variables[i]);

		if (!path || strlist_has(&seen, path))
			continue;
		strlist_add(&seen, path);
		has_base |= add_certificates(&bundle, path) && i == 0;
	}
	for (size_t i = 0; !has_base && i < COUNT_OF(system_bundles); i++)
		has_base = add_certificates(&bundle, system_bundles[i]);
	add_certificates(&extra, getenv(NODE_VARIABLE));
	return write_file(tmp, BUNDLE, &bundle, authority, error)
		       ?: write_file(tmp, EXTRA, &extra, authority, error)
		       ?: java_trust_write(tmp, buffer_text(&bundle), environment, error);
}

char *trust_read(const char *tmp)
{
	AUTO_FREE char *path = xasprintf("%s" BUNDLE, tmp);
	AUTO_BUFFER struct buffer text = { 0 };

	return file_read(AT_FDCWD, path, BUNDLE_BYTES, &text) < 0 ? NULL : buffer_take(&text);
}
