#include "keeper/refresh.h"

#include <errno.h>
#include <resolv.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "keeper/provider.h"
#include "login/stand_in.h"

#define HTTP_OK 200
#define HTTP_FORBIDDEN 403
#define HTTP_UNAVAILABLE 503
/* Agents refresh a token that has less than five minutes left. */
#define MARGIN_SECONDS 360
#define LONGEST_CLIENT_ID 64

/* Takes over `body`. */
static json_t *answer_with(int status, json_t *body)
{
	AUTO_FREE char *text = json_to_line(body);

	json_decref(body);
	return json_pack("{si ss}", "status", status, "body", text);
}

/* Not as an OAuth error, after which an agent would forget its login. */
static json_t *failure(int status, const char *why)
{
	AUTO_FREE char *text = xasprintf("cgfence: %s", why);

	return answer_with(status, json_pack("{s{so}}", "error", "message", json_from_bytes(text)));
}

static json_int_t expiry_of_jwt(const char *token)
{
	const char *start = strchr(token, '.') ?: "";
	AUTO_BUFFER struct buffer digits = { 0 };

	for (const char *at = start + (*start != '\0'); *at && *at != '.'; at++)
		buffer_add_byte(&digits, (char)(*at == '-' ? '+' : *at == '_' ? '/' : *at));
	while (digits.length % 4)
		buffer_add_byte(&digits, '=');
	AUTO_FREE unsigned char *bytes = xcalloc(digits.length + 1, 1);
	b64_pton(buffer_text(&digits), bytes, digits.length);
	json_auto_t *claims = json_loads((const char *)bytes, 0, NULL);

	return json_get_integer(claims, "exp");
}

static json_int_t seconds_left(const struct login_kind *kind, const json_t *tokens)
{
	const json_int_t expiry = json_get_integer(tokens, "expiresAt") / 1000;

	return (expiry ?: expiry_of_jwt(json_get_text(tokens, kind->access) ?: "")) - time(NULL);
}

static char *scope_of(const json_t *tokens)
{
	AUTO_STRLIST struct strlist scopes = { 0 };
	struct buffer text = { 0 };

	json_to_strlist(json_object_get(tokens, "scopes"), &scopes);
	FOR_EACH(scope, &scopes)
		buffer_printf(&text, "%s%s", text.length ? " " : "", *scope);
	return text.data;
}

/* Only what is named here reaches the sandbox, whatever else the provider has sent. */
static json_t *grant(const struct login_kind *kind, const json_t *tokens)
{
	AUTO_FREE char *scope = scope_of(tokens);
	const char *access = json_get_text(tokens, kind->access);
	json_t *body =
		json_pack("{ss ss ss* ss* sI ss*}", "token_type", "Bearer", "access_token", access,
			  "refresh_token", json_get_text(tokens, kind->refresh), "id_token",
			  kind->identity ? json_get_text(tokens, kind->identity) : NULL,
			  "expires_in", seconds_left(kind, tokens), "scope", scope);

	stand_in_put(body, "access_token", STAND_IN_PREFIX);
	stand_in_put(body, "id_token", STAND_IN_PREFIX);
	stand_in_put(body, "refresh_token", REFRESH_STAND_IN_PREFIX);
	json_t *answer = answer_with(HTTP_OK, body);

	json_object_set_new(answer, "access", stand_in_pair(access));
	return answer;
}

static void take_token(json_t *tokens, const char *key, const json_t *granted, const char *name)
{
	if (key && json_get_text(granted, name))
		json_object_set(tokens, key, json_object_get(granted, name));
}

static void take_expiry(json_t *tokens, const char *key, const json_t *granted, const char *name)
{
	const int32_t seconds = (int32_t)json_get_integer(granted, name);

	if (seconds)
		json_object_set_new(tokens, key,
				    json_integer(((json_int_t)time(NULL) + seconds) * 1000));
}

/* What the agent itself would have saved. */
static json_t *changes_for(const struct login_kind *kind, json_t *tokens, const json_t *granted)
{
	json_t *changes = json_pack("{sO}", kind->tokens, tokens);
	const time_t now = time(NULL);
	char stamp[sizeof("2000-01-01T00:00:00Z")];

	take_token(tokens, kind->access, granted, "access_token");
	take_token(tokens, kind->refresh, granted, "refresh_token");
	take_token(tokens, kind->identity, granted, "id_token");
	if (text_equal(kind->agent, "claude")) {
		take_expiry(tokens, "expiresAt", granted, "expires_in");
		take_expiry(tokens, "refreshTokenExpiresAt", granted, "refresh_token_expires_in");
	} else if (strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime(&now))) {
		json_object_set_new(changes, "last_refresh", json_string(stamp));
	}
	return changes;
}

/* The agent needs the provider's own words to tell an ended login from a passing fault. */
static json_t *refusal(int status, struct buffer *body, const char *token)
{
	AUTO_FREE char *text = buffer_take(body);

	stand_in_swap(&text, token, REFRESH_STAND_IN_PREFIX);
	return json_pack("{si so}", "status", status, "body", json_from_bytes(text));
}

/* Of the sandbox's request only the client's id is used: it must not choose a scope or lifetime. */
static json_t *ask_provider(const struct store *store, json_t *tokens, const char *client,
			    struct lock *lock)
{
	const struct login_kind *kind = store->kind;
	const char *token = json_get_text(tokens, kind->refresh);
	AUTO_FREE char *scope = scope_of(tokens);
	json_auto_t *request =
		json_pack("{ss ss ss ss*}", "grant_type", "refresh_token", "refresh_token", token,
			  "client_id", client, "scope", scope);
	AUTO_BUFFER struct buffer body = { 0 };
	struct error error;

	if (!token)
		return failure(HTTP_FORBIDDEN, "you have logged out. Log in outside the sandbox");
	/* A refresh token works once, so it is not spent unless its successor can be saved. */
	const int status = store_update(store, NULL, &error)
				   ?: provider_ask(kind, request, lock, &body, &error);
	if (status < 0)
		return failure(HTTP_UNAVAILABLE, error.text);
	if (status != HTTP_OK)
		return status < 300 ? failure(HTTP_UNAVAILABLE, "the provider's answer is unknown")
				    : refusal(status, &body, token);
	json_auto_t *granted = json_loads(buffer_text(&body), 0, NULL);
	if (!json_get_text(granted, "access_token"))
		return failure(HTTP_UNAVAILABLE, "the provider's answer holds no access token");
	json_auto_t *changes = changes_for(kind, tokens, granted);

	return store_update(store, changes, &error) < 0 ? failure(HTTP_UNAVAILABLE, error.text)
							: grant(kind, tokens);
}

/* Another session has refreshed it, or this sandbox's gateway has been replaced since. */
static bool is_newer(const struct login_kind *kind, const json_t *tokens, const char *held)
{
	const char *access = json_get_text(tokens, kind->access);
	AUTO_FREE char *stand_in = access && *access ? stand_in_of(access, STAND_IN_PREFIX) : NULL;

	return stand_in && !text_equal(stand_in, held) &&
	       seconds_left(kind, tokens) > MARGIN_SECONDS;
}

json_t *refresh_answer(const struct store *store, const json_t *question)
{
	const struct login_kind *kind = store->kind;
	json_auto_t *request = json_loads(json_get_text(question, "body") ?: "", 0, NULL);
	const char *client = json_get_text(request, "client_id");
	AUTO_LOCK struct lock lock = LOCK_INIT;
	struct error error;

	if (!text_equal(json_get_text(question, "path"), kind->token_path) ||
	    !text_equal(json_get_text(request, "grant_type"), "refresh_token") || !client ||
	    strlen(client) > LONGEST_CLIENT_ID)
		return failure(HTTP_FORBIDDEN,
			       "a sandbox can only refresh your login. Do this outside it");
	json_auto_t *stored = lock_take(store, kind->refresh_lock, &lock, &error) < 0
				      ? NULL
				      : store_read(store, &error);
	if (!stored)
		return failure(HTTP_UNAVAILABLE, error.text);
	json_t *tokens = json_object_get(stored, kind->tokens);

	return is_newer(kind, tokens, json_get_text(question, "held"))
		       ? grant(kind, tokens)
		       : ask_provider(store, tokens, client, &lock);
}
