#include "cgfence/login/hand_over.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/keeper.h"
#include "base/text.h"
#include "cgfence/copy/tree.h"
#include "cgfence/run/claude_folder.h"
#include "cgfence/run/codex_folder.h"
#include "cgfence/run/companion.h"
#include "cgfence/run/variables.h"
#include "login/stand_in.h"

static json_t *with_stand_ins(const struct agent_login *login)
{
	const struct login_kind *kind = login->kind;
	json_t *copy = json_deep_copy(login->stored);
	json_t *tokens = json_object_get(copy, kind->tokens);

	stand_in_put(copy, kind->key, STAND_IN_PREFIX);
	stand_in_put(tokens, kind->access, STAND_IN_PREFIX);
	stand_in_put(tokens, kind->identity, STAND_IN_PREFIX);
	stand_in_put(tokens, kind->refresh, REFRESH_STAND_IN_PREFIX);
	return copy;
}

static int write_copy(struct rule_stack rules, const struct agent_login *login,
		      struct strlist *environment)
{
	AUTO(pair_done) struct pair pair = pair_open(rules, login->folder, login->kind->agent);
	AUTO_FREE char *own = agent_folder_path(rules.policy, login->kind->agent);
	json_auto_t *copy = with_stand_ins(login);
	AUTO_FREE char *text = json_to_line(copy);
	const int result = pair_write(&pair, login->kind->file, text);

	if (text_equal(login->kind->agent, "claude")) {
		environment_set(environment, CLAUDE_LOGIN_VARIABLE, own);
		return result;
	}
	codex_folder_point(rules.policy, environment);
	return result ?: codex_folder_fill(&pair);
}

static int listen_as(const char *word)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
				    KEEPER_SOCKET_PREFIX "%.*s", (int)KEEPER_WORD_BYTES, word);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 ||
	    bind(fd, (struct sockaddr *)&address,
		 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	return TAKE_FD(fd);
}

static void add_secret(json_t *secrets, const struct agent_login *login, const char *ending,
		       json_t *pair)
{
	AUTO_FREE char *name = xasprintf("%s%s", login->kind->name, ending);

	json_object_set_new(secrets, name, pair);
}

static int hand_over(struct rule_stack rules, struct agent_login *login,
		     struct strlist *environment, json_t *secrets)
{
	const char *access = agent_login_token(login, login->kind->access);
	struct buffer words = { 0 };

	if (login->key)
		add_secret(secrets, login, SECRET_OF_KEY, stand_in_pair(login->key));
	if (access)
		add_secret(secrets, login, SECRET_OF_ACCESS, stand_in_pair(access));
	if (access || agent_login_token(login, login->kind->refresh)) {
		while (words.length < KEEPER_WORD_COUNT * KEEPER_WORD_BYTES)
			buffer_printf(&words, "%08x", arc4random());
		login->keeper_words = buffer_take(&words);
		add_secret(secrets, login, SECRET_OF_REFRESH,
			   json_pack("{ss ss}", "stand_in", REFRESH_STAND_IN_PREFIX, "value",
				     login->keeper_words));
	}
	return login->stored ? write_copy(rules, login, environment) : 0;
}

int agent_logins_hand_over(struct rule_stack rules, struct agent_logins *logins,
			   struct strlist *environment, json_t *secrets, struct error *error)
{
	FOR_EACH(login, logins) {
		const int result = hand_over(rules, login, environment, secrets);

		if (result < 0)
			return fail(
				error, result,
				"cannot give the sandbox stand-ins for your login to %s: %s. Try "
				"`cgfence clean`, or pass the real login with --without %s",
				login->kind->title, strerror(-result), login->kind->name);
	}
	return 0;
}

static int start_keeper(const struct policy *policy, const struct agent_login *login)
{
	AUTO_CLOSE int listener = listen_as(login->keeper_words);
	AUTO_FREE char *folder = realpath(login->folder, NULL);
	AUTO_FREE char *own = agent_folder_path(policy, login->kind->agent);
	json_auto_t *plan = json_pack("{ss so so ss sO*}", "login", login->kind->name, "folder",
				      json_from_bytes(folder), "own", json_from_bytes(own), "words",
				      login->keeper_words, "servers",
				      json_object_get(login->stored, "mcpOAuth"));

	return companion_start("cgfence-login", plan, listener);
}

void agent_logins_start_keepers(const struct policy *policy, const struct agent_logins *logins,
				struct strlist *notes)
{
	FOR_EACH(login, logins) {
		const int result = login->keeper_words ? start_keeper(policy, login) : 0;

		if (result < 0)
			strlist_adopt(notes,
				      xasprintf("your login to %s cannot be refreshed here, as "
						"cgfence-login did not start: %s",
						login->kind->title, strerror(-result)));
	}
}
