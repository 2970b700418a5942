/* cgfence-gpg: what git runs for gpg inside a sandbox. The signer outside does the signing. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signer.h"
#include "base/text.h"
#include "base/wire.h"
#include "cgfence/limits.h"

#define EXIT_GPG_FAILURE 2
/* The rest of a message is its frame and the key's name. */
#define MOST_TEXT_BYTES (LIMIT_SIGNER_MESSAGE_BYTES - 2 * LIMIT_PURPOSE_BYTES)

/* Either request is answered with two strings. */
struct signer_answer {
	struct buffer message;
	struct wire first, second;
};

static void signer_answer_done(struct signer_answer *answer)
{
	buffer_done(&answer->message);
}

static int give_up(const char *why)
{
	fprintf(stderr, "cgfence: %s\n", why);
	return EXIT_GPG_FAILURE;
}

static bool ask_signer(const char *extension, const struct buffer *rest, struct signer_answer *ret)
{
	AUTO_CLOSE int signer = wire_connect(getenv(SIGNER_VARIABLE) ?: "/");
	AUTO_BUFFER struct buffer request = { 0 };

	buffer_add_byte(&request, AGENT_EXTENSION);
	wire_add_text(&request, extension);
	buffer_add(&request, buffer_text(rest), rest->length);
	if (signer < 0 || wire_send(signer, &request) < 0 ||
	    wire_receive(signer, &ret->message) < 0)
		return false;
	struct wire reply = wire_of(&ret->message);
	const bool has_succeeded = wire_number(&reply, 1) == AGENT_SUCCESS;
	ret->first = wire_string(&reply);
	ret->second = wire_string(&reply);
	return has_succeeded && wire_is_done(&reply);
}

static int sign(const char *key)
{
	AUTO(signer_answer_done) struct signer_answer answer = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer request = { 0 };

	if (fd_read_all(STDIN_FILENO, MOST_TEXT_BYTES, &text) < 0)
		return give_up(
			"a sandbox can have no more than about 1 MiB signed. Shorten the message.");
	wire_add_text(&request, key);
	wire_add_string(&request, text.data, text.length);
	if (!ask_signer(GPG_SIGN_EXTENSION, &request, &answer))
		return give_up(
			"this was not signed. `cgfence events` says why, unless cgfenced is down "
			"or the policy has no `gpg.sign`.");
	fd_write_all(STDERR_FILENO, answer.second.at, answer.second.left);
	if (!answer.first.left)
		return give_up(
			"gpg failed outside the sandbox. It asks for no passphrase on this "
			"terminal: unlock the key elsewhere first, or use a graphical pinentry.");
	return fd_write_all(STDOUT_FILENO, answer.first.at, answer.first.left) < 0
		       ? EXIT_GPG_FAILURE
		       : 0;
}

static bool write_new(const char *folder, const char *name, struct wire bytes)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd >= 0 && fd_write_all(fd, bytes.at, bytes.left) == 0;
}

/* A home for gpg with the user's own public keys. It appears whole, as gits may race for it. */
static bool make_home(const char *home)
{
	AUTO(signer_answer_done) struct signer_answer answer = { 0 };
	AUTO_FREE char *draft = xasprintf("%s.XXXXXX", home);
	AUTO_BUFFER struct buffer settings = { 0 };

	if (!ask_signer(GPG_KEYS_EXTENSION, &(struct buffer){ 0 }, &answer) || !mkdtemp(draft))
		return false;
	AUTO_FREE char *fingerprints = wire_text(answer.second, SIZE_MAX);
	buffer_add_text(&settings, "no-autostart\n");
	for (char *rest = fingerprints, *word; (word = strsep(&rest, " ")) && *word;)
		buffer_printf(&settings, "trusted-key %s\n", word);
	if (!write_new(draft, "pubring.gpg", answer.first) ||
	    !write_new(draft, "gpg.conf", wire_of(&settings)) || rename(draft, home) < 0)
		folder_remove(draft);
	return access(home, F_OK) == 0;
}

/* That needs no secret, so the real gpg does it in here. */
static int verify(char **arguments)
{
	AUTO_FREE char *home = xasprintf("%s-gnupg", getenv(SIGNER_VARIABLE) ?: "");

	if (access(home, F_OK) < 0 && !make_home(home))
		return give_up("your public keys cannot be had, so nothing is verified.");
	arguments[0] = "gpg";
	if (setenv("GNUPGHOME", home, true) == 0)
		execvp(arguments[0], arguments);
	return give_up("cannot run gpg. Install it, and let the sandbox run it.");
}

int main(int count, char **arguments)
{
	if (count == 4 && text_equal(arguments[1], "--status-fd=2") &&
	    text_equal(arguments[2], "-bsau"))
		return sign(arguments[3]);
	for (int i = 1; i < count; i++)
		if (text_equal(arguments[i], "--verify"))
			return verify(arguments);
	return give_up("in a sandbox, gpg only signs and verifies for git.");
}
