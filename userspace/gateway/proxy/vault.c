#include "gateway/proxy/vault.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/evp.h>
#include <string.h>

#include "rules/hosts.h"

#define BASIC "Basic "
/* This bounds how much a request can grow. */
#define REPLACEMENTS_PER_REQUEST 16

struct revealing {
	const struct vault *vault;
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

int vault_fill(struct vault *vault, const struct gateway_secret *secrets, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fits_a_header(secrets[i].value) || !fits_a_header(secrets[i].stand_in))
			return -EINVAL;
	vault_done(vault);
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(&vault->secrets, (struct kept_secret){
						    .stand_in = xstrdup(secrets[i].stand_in),
						    .value = xstrdup(secrets[i].value),
						    .rule = secret_rule_copy(secrets[i].rule),
						    .distance = secrets[i].distance,
					    });
	if (count)
		qsort(vault->secrets.items, count, sizeof(*vault->secrets.items), compare_secrets);
	return 0;
}

bool vault_covers(const struct vault *vault, const char *name, uint16_t port)
{
	FOR_EACH(secret, &vault->secrets)
		if (secret_covers(&secret->rule, name, port))
			return true;
	return false;
}

/* The secret whose stand-in comes first from *at on, and where. */
static const struct kept_secret *next_stand_in(const struct revealing *revealing, const char **at,
					       const char *end)
{
	const struct kept_secret *first = NULL;
	const char *const start = *at;

	FOR_EACH(secret, &revealing->vault->secrets) {
		if (!secret_covers(&secret->rule, revealing->name, revealing->port))
			continue;
		const char *found = memmem(start, (size_t)(end - start), secret->stand_in,
					   strlen(secret->stand_in));

		if (found && (!first || found < *at)) {
			first = secret;
			*at = found;
		}
	}
	return first;
}

/* In one pass, so that no value is searched for stand-ins. Returns the vault's first one used. */
static const struct kept_secret *replace(struct revealing *revealing, struct buffer *text)
{
	const char *rest = buffer_text(text), *end = rest + text->length, *at = rest;
	const struct kept_secret *secret, *first = NULL;
	AUTO_BUFFER struct buffer changed = { 0 };

	while (revealing->replacements < REPLACEMENTS_PER_REQUEST &&
	       (secret = next_stand_in(revealing, &at, end))) {
		buffer_add(&changed, rest, (size_t)(at - rest));
		buffer_add_text(&changed, secret->value);
		rest = at += strlen(secret->stand_in);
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

bool vault_reveal(const struct vault *vault, const char *name, uint16_t port,
		  struct http_message *request, struct mask *mask)
{
	struct revealing revealing = { .vault = vault, .name = name, .port = port };

	FOR_EACH(header, &request->headers) {
		if (header_is(header, "Host") || header_is(header, "Content-Length"))
			continue;
		if (!header_is(header, "Authorization") ||
		    !replace_in_basic(&revealing, &header->value))
			replace(&revealing, &header->value);
	}
	FOR_EACH(secret, &vault->secrets) {
		if (!secret_covers(&secret->rule, name, port))
			continue;
		mask_begin_stage(mask);
		if (secret == revealing.in_login)
			mask_add(mask, revealing.login, revealing.shown_login);
		mask_add_secret(mask, secret->value, secret->stand_in);
	}
	free(revealing.login);
	free(revealing.shown_login);
	return revealing.replacements > 0;
}

void vault_done(struct vault *vault)
{
	FOR_EACH(secret, &vault->secrets) {
		explicit_bzero(secret->value, strlen(secret->value));
		free(secret->value);
		free(secret->stand_in);
		secret_rule_done(&secret->rule);
	}
	free(vault->secrets.items);
	*vault = (struct vault){ 0 };
}
