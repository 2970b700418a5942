#include "policy/credentials.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define ALNUM DIGITS UPPER "abcdefghijklmnopqrstuvwxyz"
#define SPACE " \t\r\n"
/* No check looks further ahead than this, which keeps the whole linear. */
#define WINDOW 512
#define SHORTEST_BASE64 24
#define MOST_WRAPPINGS 2

static size_t span(const char *text, const char *accepted)
{
	size_t length = 0;

	while (length < WINDOW && text[length] && strchr(accepted, text[length]))
		length++;
	return length;
}

static size_t span_until(const char *text, const char *stops)
{
	size_t length = 0;

	while (length < WINDOW && !strchr(stops, text[length]))
		length++;
	return length;
}

static bool is_word(const char *text, size_t length, const char *word)
{
	return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

static bool ends_with(const char *text, size_t length, const char *ending)
{
	const size_t own = strlen(ending);

	return length >= own && is_word(text + length - own, own, ending);
}

/* Words and names have a digit or a change of case far less often than generated text does. */
static bool looks_generated(const char *text, size_t length, size_t shortest)
{
	size_t digits = 0, upper = 0, lower = 0;

	for (size_t i = 0; i < length; i++) {
		digits += isdigit((unsigned char)text[i]) != 0;
		upper += isupper((unsigned char)text[i]) != 0;
		lower += islower((unsigned char)text[i]) != 0;
	}
	return length >= shortest && ((digits && upper + lower) || (upper > 3 && lower > 3));
}

/* Nothing, a reference such as $NAME or {name}, or the stand-in of an outer sandbox. */
static bool is_placeholder(const char *text, size_t length)
{
	if (!length || text_after(text, "cgfence_") || span(text, "*") >= length)
		return true;
	if (text[0] == '$')
		return span(text + 1, UPPER DIGITS "_") == length - 1 || strchr("{(", text[1]);
	return is_word(text, length, "%s") ||
	       (strchr("{<", text[0]) && strchr("}>", text[length - 1]));
}

/* `user` follows "://". The password may hold an unescaped slash, so a port is told by its digits.
 */
static bool is_login_of_url(const char *user, bool is_web)
{
	const size_t name = span_until(user, SPACE "\"':@/?#[,;");

	if (is_web && (user[name] == '@' || text_after(user + name, ":@")))
		return looks_generated(user, name, 20) && !is_placeholder(user, name);
	if (user[name] != ':' && user[name] != '@')
		return false;
	/* The user may be an e-mail address. */
	const size_t domain = user[name] == '@' ? 1 + span(user + name + 1, ALNUM ".-") : 0;
	const char *password = user + name + domain + 1;
	if (password[-1] != ':')
		return false;
	const size_t port = span(password, DIGITS);
	const size_t length = span_until(password, domain ? SPACE "@/,;" : SPACE "\"@");
	if ((port && strchr("/?#,;|", password[port])) || memmem(password, length, "://", 3))
		return false;
	if (length == WINDOW)
		return !memchr(password, '/', length);
	return password[length] == '@' && !text_after(password + length, "@sha256:") &&
	       !is_placeholder(password, length);
}

static bool has_url_login(const char *text)
{
	for (const char *at = text; (at = strchr(at, ':')); at++) {
		const size_t before = (size_t)(at - text);
		const bool is_web =
			ends_with(text, before, "http") || ends_with(text, before, "https");

		if (text_after(at, "://") && is_login_of_url(at + 3, is_web))
			return true;
	}
	return false;
}

/* USER:PASSWORD@HOST:PORT, as for a proxy, and USER:PASSWORD@tcp(HOST), as for a database. */
static bool is_bare_login(const char *word)
{
	const size_t name = span(word, ALNUM "._-");

	if (!name || word[name] != ':')
		return false;
	const char *password = word + name + 1;
	const size_t length = span_until(password, SPACE "@/:,");
	if (password[length] != '@' || is_placeholder(password, length))
		return false;
	const char *host = password + length + 1;
	const char *after = host + span(host, ALNUM ".-");
	const size_t port = *after == ':' ? span(after + 1, DIGITS) : 0;
	return text_after(host, "tcp(") || text_after(host, "unix(") ||
	       (port && port <= 5 && !isalnum((unsigned char)after[1 + port]));
}

/* The fewest bytes that count as a credential under this name, or 0 if it names none. */
static size_t shortest_value(const char *name, size_t length, char before)
{
	static const struct {
		const char *ending;
		size_t shortest;
	} names[] = {
		{ "password", 1 },     { "passwd", 1 },        { "passphrase", 1 },
		{ "_pass", 1 },        { "secret", 4 },        { "token", 6 },
		{ "apikey", 6 },       { "api_key", 6 },       { "api-key", 6 },
		{ "accesskey", 6 },    { "access_key", 6 },    { "accountkey", 6 },
		{ "secretkey", 6 },    { "secret_key", 6 },    { "privatekey", 16 },
		{ "private_key", 16 }, { "authorization", 8 }, { "_auth", 8 },
	};
	const bool is_parameter = before == '?' || before == '&';

	/* LS_COLORS is a list of patterns such as *.secret=01;31. */
	if (before == '*')
		return 0;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (ends_with(name, length, names[i].ending))
			return names[i].shortest;
	if ((is_parameter || before == ';') &&
	    (is_word(name, length, "pwd") || is_word(name, length, "pass")))
		return 1;
	if ((is_parameter || before == '"') && is_word(name, length, "auth"))
		return 8;
	if (is_parameter && (is_word(name, length, "key") || is_word(name, length, "sig") ||
			     ends_with(name, length, "signature")))
		return 12;
	return 0;
}

static bool is_ordinary_value(const char *value, size_t length)
{
	/* The last is the published password of Java's own store of certificates. */
	static const char *const words[] = { "true", "false", "yes",     "no",
					     "none", "null",  "changeit" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (is_word(value, length, words[i]))
			return true;
	const bool is_path = strchr("/~", value[0]) && !memchr(value, '+', length) &&
			     !memchr(value, '=', length);
	return is_placeholder(value, length) || is_path || text_after(value, "./");
}

/* NAME=VALUE, "NAME": "VALUE", --NAME VALUE, or NAME: VALUE as in a header. */
static bool is_secret_setting(const char *name, size_t length, char before)
{
	const size_t shortest = shortest_value(name, length, before);

	if (!shortest)
		return false;
	const size_t quotes = span(name + length, "\\\"'");
	const char *sign = name + length + quotes + span(name + length + quotes, " ");
	const bool is_option = text_after(name, "--") && name[length] == ' ' && *sign != '-';
	if (*sign != '=' && *sign != ':' && !is_option)
		return false;
	const char *value = sign + (*sign == '=' || *sign == ':');
	if (*sign == ':' || sign[-1] == ' ')
		value += span(value, " ");
	const size_t opening = span(value, "\\\"'");
	if (memchr(value + 1, *value, opening ? opening - 1 : 0) || (quotes && !opening))
		return false;
	value += opening;
	if (ends_with(name, length, "authorization")) {
		const size_t scheme = span(value, ALNUM);

		value += value[scheme] == ' ' ? scheme + 1 : 0;
	}
	const size_t size = span_until(value, SPACE "\\\"'&;,");
	if (size < shortest || is_ordinary_value(value, size))
		return false;
	/* After a bare colon it may be a sentence. */
	return *sign != ':' || quotes || looks_generated(value, size, 8);
}

static bool has_password(const char *text)
{
	for (const char *at = text; *at;) {
		const size_t length = strspn(at, ALNUM "._-");
		const char *before = at == text ? " " : at - 1;

		if (length && is_secret_setting(at, length, *before))
			return true;
		if (length && strchr(SPACE "=,", *before) && is_bare_login(at))
			return true;
		at += length ?: 1;
	}
	return has_url_login(text);
}

static bool has_key(const char *text)
{
	static const char *const marks[] = { "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----",
					     "PRIVATE KEY ----", "PuTTY-User-Key-File-",
					     "AGE-SECRET-KEY-1" };

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (strstr(text, marks[i]))
			return true;
	return false;
}

static bool is_web_token(const char *word)
{
	const char *end = text_after(word, "eyJ") ? word + span(word, ALNUM "_-") : word;

	return end - word >= 12 && text_after(end, ".eyJ");
}

static bool is_token(const char *word)
{
	/* Where a prefix could start an ordinary name, one unbroken run has to follow. */
	static const struct {
		const char *prefix, *alphabet;
		size_t shortest;
	} shapes[] = {
		{ "ghp_", ALNUM, 20 },
		{ "gho_", ALNUM, 20 },
		{ "ghu_", ALNUM, 20 },
		{ "ghs_", ALNUM, 20 },
		{ "ghr_", ALNUM, 20 },
		{ "github_pat_", ALNUM "_", 30 },
		{ "glpat-", ALNUM "_-", 20 },
		{ "gldt-", ALNUM "_-", 20 },
		{ "glrt-", ALNUM "_-", 20 },
		{ "glptt-", ALNUM "_-", 20 },
		{ "xoxb-", ALNUM "-", 20 },
		{ "xoxp-", ALNUM "-", 20 },
		{ "xoxa-", ALNUM "-", 20 },
		{ "xoxs-", ALNUM "-", 20 },
		{ "xapp-1-", ALNUM "-", 20 },
		{ "sk-ant-", ALNUM "_-", 20 },
		{ "sk-proj-", ALNUM "_-", 20 },
		{ "sk-svcacct-", ALNUM "_-", 20 },
		{ "sk-or-v1-", ALNUM, 32 },
		{ "sk-", ALNUM, 32 },
		{ "sk_live_", ALNUM, 16 },
		{ "sk_test_", ALNUM, 16 },
		{ "rk_live_", ALNUM, 16 },
		{ "whsec_", ALNUM, 24 },
		{ "AKIA", UPPER DIGITS, 16 },
		{ "ASIA", UPPER DIGITS, 16 },
		{ "AIza", ALNUM "_-", 35 },
		{ "ya29.", ALNUM "_-", 20 },
		{ "GOCSPX-", ALNUM "_-", 20 },
		{ "npm_", ALNUM, 36 },
		{ "pypi-AgE", ALNUM "_-", 30 },
		{ "hf_", ALNUM, 30 },
		{ "gsk_", ALNUM, 40 },
		{ "xai-", ALNUM, 60 },
		{ "hvs.", ALNUM "_-", 24 },
		{ "SG.", ALNUM "_.-", 60 },
		{ "dop_v1_", ALNUM, 40 },
		{ "dckr_pat_", ALNUM "_-", 20 },
		{ "shpat_", ALNUM, 32 },
		{ "lin_api_", ALNUM, 32 },
		{ "ops_eyJ", ALNUM, 32 },
		{ "tskey-", ALNUM "-", 30 },
		{ "glsa_", ALNUM "_", 32 },
		{ "sntrys_", ALNUM, 32 },
		{ "hooks.slack.com/services/", ALNUM "/", 24 },
		{ "discord.com/api/webhooks/", ALNUM "/_-", 40 },
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		const char *rest = text_after(word, shapes[i].prefix);

		if (rest && span(rest, shapes[i].alphabet) >= shapes[i].shortest)
			return true;
	}
	return is_web_token(word);
}

static bool has_token(const char *text)
{
	for (const char *at = text; *at; at += strspn(at, ALNUM) ?: 1)
		if (isalnum((unsigned char)*at) && is_token(at))
			return true;
	return false;
}

/* OpenSSH's own format, or DER: a sequence that starts with a version of 0 or 1. */
static bool is_binary_key(const uint8_t *bytes, size_t length)
{
	if (length < 32)
		return false;
	if (memcmp(bytes, "openssh-key-v1", sizeof("openssh-key-v1")) == 0)
		return true;
	if (bytes[0] != 0x30 || bytes[1] > 0x82)
		return false;
	const uint8_t *version = bytes + 2 + (bytes[1] & 0x80 ? bytes[1] & 3 : 0);
	return version[0] == 2 && version[1] == 1 && version[2] <= 1 &&
	       (version[3] == 0x30 || version[3] == 2 || version[3] == 4);
}

static unsigned int search(const char *text, int wrappings);

/* `run` holds only digits of base64, and may stop anywhere. */
static unsigned int search_base64(const struct buffer *run, int wrappings)
{
	static const char digits[] = UPPER "abcdefghijklmnopqrstuvwxyz" DIGITS "+/";
	AUTO_BUFFER struct buffer bytes = { 0 };
	uint32_t bits = 0;

	if (run->length < SHORTEST_BASE64)
		return 0;
	for (size_t i = 0; i < run->length; i++) {
		bits = bits << 6 | (uint32_t)(strchr(digits, run->data[i]) - digits);
		if (i % 4)
			buffer_add_byte(&bytes, (char)(bits >> (6 - 2 * (i % 4))));
	}
	if (is_binary_key((const uint8_t *)bytes.data, bytes.length))
		return CREDENTIAL_KEY;
	return search(buffer_text(&bytes), wrappings + 1);
}

static unsigned int search(const char *text, int wrappings)
{
	AUTO_BUFFER struct buffer run = { 0 };
	unsigned int found = (has_password(text) ? CREDENTIAL_PASSWORD : 0) |
			     (has_key(text) ? CREDENTIAL_KEY : 0) |
			     (has_token(text) ? CREDENTIAL_TOKEN : 0);

	for (const char *at = text; wrappings < MOST_WRAPPINGS; at++) {
		if (*at && strchr(ALNUM "+/", *at)) {
			buffer_add_byte(&run, *at);
			continue;
		}
		/* `base64` breaks its output into lines. */
		if (*at && strchr(SPACE, *at) && run.length >= SHORTEST_BASE64 &&
		    run.length % 4 == 0)
			continue;
		found |= search_base64(&run, wrappings);
		run.length = 0;
		if (!*at)
			break;
	}
	return found;
}

unsigned int credentials_in(const char *text)
{
	return search(text, 0);
}
