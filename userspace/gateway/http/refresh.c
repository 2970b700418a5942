#include "gateway/http/refresh.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/deadline.h"
#include "base/keeper.h"
#include "base/text.h"
#include "gateway/http/transaction.h"
#include "gateway/inherit.h"
#include "rules/hosts.h"

#define LARGEST_REQUEST (16 << 10)

struct keeper {
	struct sandbox *sandbox; /* whose login it keeps */
	const char *secret;      /* its name; NULL if there is no keeper */
	const char *stand_in, *words;
};

bool refresh_is_its_secret(const struct secret_rule *rule)
{
	return text_equal(strrchr(rule->env, ':'), SECRET_OF_REFRESH);
}

/* Only an outermost sandbox has one: a nested one must not choose where the gateway connects. */
static struct keeper keeper_of(const struct connection *connection)
{
	struct sandbox *top = connection->sandbox;

	for (int depth = 0; top && top->description.parent; depth++)
		top = depth < LIMIT_NESTING
			      ? gateway_find_sandbox(top->gateway, top->description.parent)
			      : NULL;
	if (!top || !connection->name || !channel_is_secure(&connection->client))
		return (struct keeper){ 0 };
	FOR_EACH(rule, &top->description.policy.secrets) {
		const json_t *secret = json_object_get(top->description.secrets, rule->env);
		const struct keeper keeper = { top, rule->env, json_get_text(secret, "stand_in"),
					       json_get_text(secret, "value") };

		if (refresh_is_its_secret(rule) && keeper.stand_in && keeper.words &&
		    strlen(keeper.words) == KEEPER_WORD_COUNT * KEEPER_WORD_BYTES &&
		    secret_covers(rule, connection->name, connection->port))
			return keeper;
	}
	return (struct keeper){ 0 };
}

static char *word_of(struct keeper keeper, enum keeper_word word)
{
	return xstrndup(keeper.words + word * KEEPER_WORD_BYTES, KEEPER_WORD_BYTES);
}

static char *access_secret_of(struct keeper keeper)
{
	return xasprintf("%.*s" SECRET_OF_ACCESS,
			 (int)(strlen(keeper.secret) - strlen(SECRET_OF_REFRESH)), keeper.secret);
}

bool refresh_may_be_asked(const struct connection *connection)
{
	return http_message_asks(&transaction_of(connection)->request, "POST") &&
	       keeper_of(connection).secret;
}

bool refresh_is_asked(const struct connection *connection)
{
	const struct http_message *request = &transaction_of(connection)->request;

	if (!request->complete || !request->body.length || request->body.length > LARGEST_REQUEST)
		return false;
	const struct keeper keeper = keeper_of(connection);

	return keeper.secret && strstr(request->body.data, keeper.stand_in);
}

static bool give_up(struct connection *connection, const char *why)
{
	connection_close_server(connection);
	return transaction_fail(connection, HTTP_STATUS_BAD_GATEWAY,
				xasprintf("The login cannot be refreshed, because %s. Start the "
					  "sandbox again.",
					  why));
}

static void renew(struct keeper keeper, json_t *access)
{
	struct description *description = &keeper.sandbox->description;
	AUTO_FREE char *name = access_secret_of(keeper);

	if (!description->renewed)
		description->renewed = json_object();
	json_object_set(description->renewed, name, access);
	inherit_update(keeper.sandbox->gateway, keeper.sandbox->handle);
}

static bool await_answer(struct connection *connection)
{
	struct channel *server = &connection->server;
	const bool moved = channel_fill(server);

	if (!server->ended)
		return connection_is_late(connection)
			       ? give_up(connection, "cgfence-login does not answer")
			       : moved;
	const struct keeper keeper = keeper_of(connection);
	AUTO_FREE char *proof = keeper.secret ? word_of(keeper, KEEPER_PROOF) : NULL;
	json_auto_t *answer = json_loadb(buffer_text(&server->in), server->in.length, 0, NULL);
	const json_int_t status = json_get_integer(answer, "status");
	const char *body = json_get_text(answer, "body");

	if (!proof || !text_equal(json_get_text(answer, "proof"), proof) || !body ||
	    status < HTTP_STATUS_OK || status > HTTP_STATUS_NETWORK_CONNECT_TIMEOUT)
		return give_up(connection, "the answer is not cgfence-login's");
	if (json_is_object(json_object_get(answer, "access")))
		renew(keeper, json_object_get(answer, "access"));
	connection_close_server(connection);
	return transaction_answer(connection, (llhttp_status_t)status, "application/json", body);
}

static int dial(struct keeper keeper)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_FREE char *word = word_of(keeper, KEEPER_NAME);
	const int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
				    KEEPER_SOCKET_PREFIX "%s", word);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address,
			      (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) < 0)
		return -errno;
	return TAKE_FD(fd);
}

bool refresh_begin(struct connection *connection)
{
	const struct http_transaction *transaction = transaction_of(connection);
	const struct keeper keeper = keeper_of(connection);

	connection->is_undecided = false;
	connection_close_server(connection);
	const int fd = keeper.secret ? dial(keeper) : -ENOENT;
	if (fd < 0 || connection_open_server(connection, fd) < 0)
		return give_up(connection, "cgfence-login has ended");

	AUTO_FREE char *password = word_of(keeper, KEEPER_PASSWORD);
	AUTO_FREE char *name = access_secret_of(keeper);
	const json_t *held = description_secret(&keeper.sandbox->description, name);
	json_auto_t *question = json_pack("{ss so so ss?}", "password", password, "path",
					  json_from_bytes(transaction->target.path.normal), "body",
					  json_from_bytes(transaction->request.body.data), "held",
					  json_get_text(held, "stand_in"));
	AUTO_FREE char *line = json_to_line(question);

	buffer_add_text(&connection->server.out, line);
	connection->server.ending = true;
	connection_enter(connection, await_answer);
	connection->deadline = deadline_in(KEEPER_PATIENCE_MS);
	return true;
}
