#include "gateway/vault.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/evp.h>
#include <string.h>

#include "policy/hosts.h"

#define BASIC "Basic "
/* This bounds how much a request can grow. */
#define REPLACEMENTS_PER_REQUEST 16

struct revealing {
	const struct vault *vault;
	const char *name;
	uint16_t port;
	unsigned replacements;
};

static bool fits_a_header(const char *text)
{
	for (const char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at))
			return false;
	return *text;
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
					    });
	return 0;
}

bool vault_covers(const struct vault *vault, const char *name, uint16_t port)
{
	FOR_EACH(secret, &vault->secrets)
		if (secret_covers(&secret->rule, name, port))
			return true;
	return false;
}

static void replace_one(struct revealing *revealing, const struct kept_secret *secret,
			struct buffer *text)
{
	const size_t length = strlen(secret->stand_in);
	AUTO_BUFFER struct buffer changed = { 0 };
	const char *rest = text->data, *end = rest + text->length, *found;

	while (revealing->replacements < REPLACEMENTS_PER_REQUEST &&
	       (found = memmem(rest, (size_t)(end - rest), secret->stand_in, length))) {
		buffer_add(&changed, rest, (size_t)(found - rest));
		buffer_add_text(&changed, secret->value);
		rest = found + length;
		revealing->replacements++;
	}
	buffer_add(&changed, rest, (size_t)(end - rest));
	SWAP(*text, changed);
}

static bool replace(struct revealing *revealing, struct buffer *text)
{
	const unsigned before = revealing->replacements;

	FOR_EACH(secret, &revealing->vault->secrets)
		if (text->length && secret_covers(&secret->rule, revealing->name, revealing->port))
			replace_one(revealing, secret, text);
	return revealing->replacements > before;
}

static bool replace_in_basic(struct revealing *revealing, struct buffer *value, struct mask *mask)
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
	if (!replace(revealing, &login))
		return false;
	AUTO_FREE char *real = base64_encode(login.data, login.length);

	mask_add(mask, real, given);
	buffer_done(value);
	buffer_printf(value, BASIC "%s", real);
	return true;
}

bool vault_reveal(const struct vault *vault, const char *name, uint16_t port,
		  struct message *request, struct mask *mask)
{
	struct revealing revealing = { .vault = vault, .name = name, .port = port };

	FOR_EACH(header, &request->headers) {
		if (header_is(header, "Host") || header_is(header, "Content-Length"))
			continue;
		if (!header_is(header, "Authorization") ||
		    !replace_in_basic(&revealing, &header->value, mask))
			replace(&revealing, &header->value);
	}
	FOR_EACH(secret, &vault->secrets)
		if (secret_covers(&secret->rule, name, port))
			mask_add_secret(mask, secret->value, secret->stand_in);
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
