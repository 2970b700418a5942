#include "gateway/proxy/secrets.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/evp.h>
#include <string.h>

#include "rules/hosts.h"

#define BASIC "Basic "
/* This bounds how much a request can grow. */
#define REPLACEMENTS_PER_REQUEST 16

struct revealing {
	const struct secrets *secrets;
	const char *name;
	uint16_t port;
	unsigned replacements;
	/* The first Basic login that was changed, and the first of the secrets in it. */
	char *login, *shown_login;
	const struct kept_secret *in_login;
};

static bool fits_a_header(const char *text)
{
	for (const char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	return *text;
}

static int compare_secrets(const void *left, const void *right)
{
	const struct kept_secret *a = left, *b = right;

	if (a->distance != b->distance)
		return a->distance > b->distance ? -1 : 1;
	return (int)strlen(b->value) - (int)strlen(a->value);
}

int secrets_fill(struct secrets *secrets, const struct gateway_secret *given, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fits_a_header(given[i].value) || !fits_a_header(given[i].placeholder))
			return -EINVAL;
	secrets_done(secrets);
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(secrets, (struct kept_secret){
					    .placeholder = xstrdup(given[i].placeholder),
					    .value = xstrdup(given[i].value),
					    .rule = { .name = xstrdup(given[i].rule->name),
						      .ports = given[i].rule->ports },
					    .distance = given[i].distance,
				    });
	if (count)
		qsort(secrets->items, count, sizeof(*secrets->items), compare_secrets);
	return 0;
}

bool secrets_covers(const struct secrets *secrets, const char *name, uint16_t port)
{
	FOR_EACH(secret, secrets)
		if (secret_covers(&secret->rule, name, port))
			return true;
	return false;
}

/* The secret whose placeholder comes first from *at on, and where. */
static const struct kept_secret *next_placeholder(const struct revealing *revealing,
						  const char **at, const char *end)
{
	const struct kept_secret *first = NULL;
	const char *const start = *at;

	FOR_EACH(secret, revealing->secrets) {
		if (!secret_covers(&secret->rule, revealing->name, revealing->port))
			continue;
		const char *found = memmem(start, (size_t)(end - start), secret->placeholder,
					   strlen(secret->placeholder));

		if (found && (!first || found < *at)) {
			first = secret;
			*at = found;
		}
	}
	return first;
}

/* In one pass, so that no value is searched for placeholders. Returns the first in order that was
 * used. */
static const struct kept_secret *replace(struct revealing *revealing, struct buffer *text)
{
	const char *rest = buffer_text(text), *end = rest + text->length, *at = rest;
	const struct kept_secret *secret, *first = NULL;
	AUTO_BUFFER struct buffer changed = { 0 };

	while (revealing->replacements < REPLACEMENTS_PER_REQUEST &&
	       (secret = next_placeholder(revealing, &at, end))) {
		buffer_add(&changed, rest, (size_t)(at - rest));
		buffer_add_text(&changed, secret->value);
		rest = at += strlen(secret->placeholder);
		first = first && first < secret ? first : secret;
		revealing->replacements++;
	}
	buffer_add(&changed, rest, (size_t)(end - rest));
	SWAP(*text, changed);
	return first;
}

static bool replace_in_basic(struct revealing *revealing, struct buffer *value)
{
	if (strncasecmp(value->data, BASIC, strlen(BASIC)) != 0)
		return false;
	const char *given = value->data + strlen(BASIC) + strspn(value->data + strlen(BASIC), " ");
	const size_t digits = strlen(given), padding = digits - strcspn(given, "=");
	AUTO_FREE unsigned char *bytes = xcalloc(digits + 1, 1);
	const int length = EVP_DecodeBlock(bytes, (const unsigned char *)given, (int)digits);
	AUTO_BUFFER struct buffer login = { 0 };

	if (length < 3 || padding > 2)
		return false;
	buffer_add(&login, bytes, (size_t)length - padding);
	const struct kept_secret *secret = replace(revealing, &login);

	if (!secret)
		return false;
	AUTO_FREE char *real = base64_encode(login.data, login.length);

	if (!revealing->login) {
		revealing->login = xstrdup(real);
		revealing->shown_login = xstrdup(given);
		revealing->in_login = secret;
	}
	buffer_done(value);
	buffer_printf(value, BASIC "%s", real);
	return true;
}

bool secrets_reveal(const struct secrets *secrets, const char *name, uint16_t port,
		    struct http_message *request, struct mask *mask)
{
	struct revealing revealing = { .secrets = secrets, .name = name, .port = port };

	FOR_EACH(header, &request->headers) {
		if (header_is(header, "Host") || header_is(header, "Content-Length"))
			continue;
		if (!header_is(header, "Authorization") ||
		    !replace_in_basic(&revealing, &header->value))
			replace(&revealing, &header->value);
	}
	FOR_EACH(secret, secrets) {
		if (!secret_covers(&secret->rule, name, port))
			continue;
		mask_begin_stage(mask);
		if (secret == revealing.in_login)
			mask_add(mask, revealing.login, revealing.shown_login);
		mask_add_secret(mask, secret->value, secret->placeholder);
	}
	free(revealing.login);
	free(revealing.shown_login);
	return revealing.replacements > 0;
}

void secrets_done(struct secrets *secrets)
{
	FOR_EACH(secret, secrets) {
		explicit_bzero(secret->value, strlen(secret->value));
		free(secret->value);
		free(secret->placeholder);
		secret_rule_done(&secret->rule);
	}
	free(secrets->items);
	*secrets = (struct secrets){ 0 };
}
