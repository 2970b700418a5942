#include "signer/known_hosts.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/ssh_config.h"
#include "rules/signing.h"

#define BLANKS " \t\r"
#define HASH_MARK "|1|"

static bool add_decoded(const char *text, size_t length, struct buffer *ret)
{
	AUTO_FREE unsigned char *bytes = xcalloc(length + 1, 1);
	const int size =
		length < 4 ? -1 : EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)length);
	const int padding = size < 3 ? 0 : (text[length - 1] == '=') + (text[length - 2] == '=');

	if (size > 0)
		buffer_add(ret, bytes, (size_t)(size - padding));
	return size > 0;
}

static void parse_line(char *line, struct known_hosts *into)
{
	char *position;
	const char *first = strtok_r(line, BLANKS, &position);
	struct known_host entry = { text_equal(first, "@revoked")          ? KNOWN_REVOKED
				    : text_equal(first, "@cert-authority") ? KNOWN_AUTHORITY
									   : KNOWN_KEY,
				    NULL,
				    { 0 } };
	const char *hosts = entry.kind == KNOWN_KEY ? first : strtok_r(NULL, BLANKS, &position);
	const char *type = hosts ? strtok_r(NULL, BLANKS, &position) : NULL;
	const char *key = type ? strtok_r(NULL, BLANKS, &position) : NULL;

	if (!key || strchr("#@", hosts[0]) || !add_decoded(key, strlen(key), &entry.key))
		return;
	/* To revoke a certificate is to revoke its key. */
	AUTO_HOST_KEY struct host_key parsed = { 0 };
	if (entry.kind == KNOWN_REVOKED && host_key_parse(wire_of(&entry.key), 0, &parsed))
		SWAP(entry.key, parsed.plain);
	entry.hosts = xstrdup(hosts);
	ARRAY_PUSH(into, entry);
}

void known_hosts_parse(const struct buffer *text, struct known_hosts *into)
{
	const char *end = buffer_text(text) + text->length;

	for (const char *at = buffer_text(text); at < end;) {
		const char *line_end = memchr(at, '\n', (size_t)(end - at)) ?: end;
		AUTO_FREE char *line = xstrndup(at, (size_t)(line_end - at));

		parse_line(line, into);
		at = line_end + 1;
	}
}

void known_hosts_done(struct known_hosts *known)
{
	FOR_EACH(entry, known) {
		free(entry->hosts);
		buffer_done(&entry->key);
	}
	free(known->items);
}

/* Only * and ? are special, unlike in fnmatch(), and case does not count. */
static bool wildcard_matches(const char *pattern, const char *name)
{
	const char *after_star = NULL, *retry = NULL;

	while (*name) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = name;
		} else if (*pattern == '?' ||
			   tolower((unsigned char)*pattern) == tolower((unsigned char)*name)) {
			pattern++;
			name++;
		} else if (after_star) {
			pattern = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}

/* SALT|DIGEST, both in base64. */
static bool hash_matches(const char *hashed, const char *name)
{
	const char *bar = strchr(hashed, '|');
	AUTO_BUFFER struct buffer salt = { 0 };
	AUTO_BUFFER struct buffer digest = { 0 };
	unsigned char own[SHA_DIGEST_LENGTH];

	return bar && add_decoded(hashed, (size_t)(bar - hashed), &salt) &&
	       add_decoded(bar + 1, strlen(bar + 1), &digest) && digest.length == sizeof(own) &&
	       HMAC(EVP_sha1(), salt.data, (int)salt.length, (const unsigned char *)name,
		    strlen(name), own, NULL) &&
	       memcmp(own, digest.data, sizeof(own)) == 0;
}

static bool entry_matches(const struct known_host *entry, const char *name)
{
	AUTO_FREE char *patterns = xstrdup(entry->hosts);
	bool matches = false;

	if (text_after(patterns, HASH_MARK))
		return hash_matches(patterns + strlen(HASH_MARK), name);
	for (char *rest = patterns, *pattern; (pattern = strsep(&rest, ","));) {
		if (pattern[0] == '!' && wildcard_matches(pattern + 1, name))
			return false;
		matches |= wildcard_matches(pattern, name);
	}
	return matches;
}

static bool holds(const struct known_host *entry, const struct buffer *key)
{
	return key->length && wire_equal(wire_of(&entry->key), wire_of(key));
}

bool known_hosts_revoke(const struct known_hosts *known, const struct host_key *key)
{
	FOR_EACH(entry, known)
		if (entry->kind == KNOWN_REVOKED &&
		    (holds(entry, &key->plain) || holds(entry, &key->authority)))
			return true;
	return false;
}

static void find_principals(const struct host_key *key, struct strlist *ret)
{
	for (struct wire rest = wire_of(&key->principals); rest.left;) {
		char *principal = wire_text(wire_string(&rest), LIMIT_SIGNING_NAME_BYTES);

		if (principal)
			strlist_adopt(ret, principal);
	}
}

/* One that names no host is for none. */
static bool is_certified_for(const struct host_key *key, const char *host)
{
	AUTO_STRLIST struct strlist principals = { 0 };

	find_principals(key, &principals);
	FOR_EACH(principal, &principals)
		if (wildcard_matches(*principal, host))
			return true;
	return false;
}

static bool vouches(const struct known_hosts *known, const struct host_key *key, const char *name,
		    const char *host)
{
	FOR_EACH(entry, known) {
		const bool fits = entry->kind == KNOWN_KEY
					  ? holds(entry, &key->plain)
					  : entry->kind == KNOWN_AUTHORITY &&
						    holds(entry, &key->authority) &&
						    is_certified_for(key, host);

		if (fits && entry_matches(entry, name))
			return true;
	}
	return false;
}

static bool has_key_for(const struct known_hosts *known, const char *name)
{
	FOR_EACH(entry, known)
		if (entry->kind == KNOWN_KEY && entry_matches(entry, name))
			return true;
	return false;
}

bool known_hosts_prove(const struct known_hosts *known, const struct host_key *key,
		       const char *host, uint16_t port, const char *alias)
{
	AUTO_FREE char *name = ssh_known_name(host, port);

	if (alias)
		return vouches(known, key, alias, alias);
	/* For a port without an entry, ssh takes the host's own. */
	return vouches(known, key, name, host) ||
	       (port != PORT_SSH && vouches(known, key, host, host) && !has_key_for(known, name));
}

void known_hosts_suggest(const struct known_hosts *known, const struct host_key *key,
			 struct strlist *ret)
{
	FOR_EACH(entry, known) {
		const bool is_its = holds(entry, &key->plain) || holds(entry, &key->authority);
		AUTO_FREE char *names = is_its ? xstrdup(entry->hosts) : NULL;

		for (char *rest = names, *name; (name = strsep(&rest, ","));)
			strlist_add(ret, name);
		if (entry->kind == KNOWN_AUTHORITY && holds(entry, &key->authority))
			find_principals(key, ret);
	}
}
