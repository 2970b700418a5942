#include "signer/request.h"

#include <string.h>

#include "base/signer.h"

#define BIND_EXTENSION "session-bind@openssh.com"
#define HOSTBOUND_METHOD "publickey-hostbound-v00@openssh.com"
#define SIGNATURE_MARK "SSHSIG"
#define USERAUTH_REQUEST 50
/* A session's id is a digest. A host signs longer texts for other purposes. */
#define SHORTEST_SESSION_ID 20
#define LONGEST_SESSION_ID 64

static const struct signer_request unknown = { ASK_MANAGEMENT, .act = "do something unknown" };

static bool read_login(struct wire data, struct signer_request *request)
{
	request->session_id = wire_string(&data);
	const bool is_userauth = wire_number(&data, 1) == USERAUTH_REQUEST;
	request->name = wire_string(&data);
	const struct wire service = wire_string(&data);
	const struct wire method = wire_string(&data);
	const bool has_signature = wire_number(&data, 1) == 1;
	wire_string(&data); /* the algorithm */
	const struct wire key = wire_string(&data);

	request->names_host = wire_is(method, HOSTBOUND_METHOD);
	if (request->names_host)
		request->host_key = wire_string(&data);
	return is_userauth && wire_is(service, "ssh-connection") && has_signature &&
	       (request->names_host || wire_is(method, "publickey")) &&
	       wire_equal(key, request->key) && wire_is_done(&data);
}

static bool read_signature(struct wire data, struct signer_request *request)
{
	const struct wire mark = wire_take(&data, strlen(SIGNATURE_MARK));
	request->name = wire_string(&data);
	const struct wire reserved = wire_string(&data);
	const struct wire algorithm = wire_string(&data);
	const struct wire digest = wire_string(&data);

	return wire_is(mark, SIGNATURE_MARK) && request->name.left && !reserved.left &&
	       ((wire_is(algorithm, "sha512") && digest.left == 512 / 8) ||
		(wire_is(algorithm, "sha256") && digest.left == 256 / 8)) &&
	       wire_is_done(&data);
}

static struct signer_request read_sign(struct wire message)
{
	const struct wire key = wire_string(&message);
	const struct wire data = wire_string(&message);
	struct signer_request login = { ASK_LOGIN, .key = key };
	struct signer_request signature = { ASK_SIGNATURE, .key = key };

	wire_number(&message, sizeof(uint32_t)); /* flags, which choose a digest */
	if (!wire_is_done(&message))
		return unknown;
	if (read_login(data, &login))
		return login;
	if (read_signature(data, &signature))
		return signature;
	return (struct signer_request){ ASK_OTHER_DATA, .key = key };
}

static struct signer_request read_extension(struct wire message)
{
	const struct wire name = wire_string(&message);
	struct signer_request request = unknown;

	if (wire_is(name, BIND_EXTENSION)) {
		request.ask = ASK_BIND;
		request.host_key = wire_string(&message);
		request.session_id = wire_string(&message);
		request.signature = wire_string(&message);
		request.is_forwarding = wire_number(&message, 1) != 0;
		message.is_broken |= request.session_id.left < SHORTEST_SESSION_ID ||
				     request.session_id.left > LONGEST_SESSION_ID;
	} else if (wire_is(name, GPG_SIGN_EXTENSION)) {
		request.ask = ASK_GPG_SIGNATURE;
		request.key = wire_string(&message);
		request.data = wire_string(&message);
	} else if (wire_is(name, GPG_KEYS_EXTENSION)) {
		request.ask = ASK_GPG_KEYS;
	} else if (wire_is(name, "query")) {
		request.ask = ASK_FEATURE;
	}
	return wire_is_done(&message) ? request : unknown;
}

struct signer_request signer_request_parse(struct wire message)
{
	static const char *const acts[] = {
		[17] = "add a key",       [18] = "remove a key",       [19] = "remove all keys",
		[20] = "add a smartcard", [21] = "remove a smartcard", [22] = "lock itself",
		[23] = "unlock itself",   [25] = "add a key",          [26] = "add a smartcard",
	};
	const uint64_t type = wire_number(&message, 1);

	if (type == AGENT_LIST && wire_is_done(&message))
		return (struct signer_request){ .ask = ASK_LIST };
	if (type == AGENT_SIGN)
		return read_sign(message);
	if (type == AGENT_EXTENSION)
		return read_extension(message);
	/* ssh-add still repeats some requests for SSH 1, and ignores the answer. */
	if (type == 1 || type == 9)
		return (struct signer_request){ .ask = ASK_FEATURE };
	if (type < COUNT_OF(acts) && acts[type])
		return (struct signer_request){ ASK_MANAGEMENT, .act = acts[type] };
	return unknown;
}

/* Takes a line that starts with `start`. With `is_id`, an object's id must be all that follows. */
static bool take_line(struct wire *data, const char *start, bool is_id)
{
	const unsigned char *end = memchr(data->at, '\n', data->left);
	struct wire rest = *data;
	struct wire line = wire_take(&rest, end ? (size_t)(end - data->at) : SIZE_MAX);

	if (!wire_is(wire_take(&line, strlen(start)), start))
		return false;
	for (size_t i = 0; is_id && i < line.left; i++)
		if (!strchr("0123456789abcdef", line.at[i]))
			return false;
	if (is_id && line.left != 40 && line.left != 64)
		return false;
	wire_take(&rest, 1);
	*data = rest;
	return true;
}

static bool is_commit(struct wire data)
{
	if (!take_line(&data, "tree ", true))
		return false;
	while (take_line(&data, "parent ", true))
		continue;
	return take_line(&data, "author ", false) && take_line(&data, "committer ", false);
}

static bool is_tag(struct wire data)
{
	return take_line(&data, "object ", true) && take_line(&data, "type ", false) &&
	       take_line(&data, "tag ", false) && take_line(&data, "tagger ", false);
}

static bool is_push(struct wire data)
{
	return take_line(&data, "certificate version 0.1", false) &&
	       take_line(&data, "pusher ", false);
}

const char *git_payload_kind(struct wire data)
{
	if (!data.left || memchr(data.at, '\0', data.left) ||
	    !memmem(data.at, data.left, "\n\n", 2))
		return NULL;
	return is_commit(data) ? "commit" : is_tag(data) ? "tag" : is_push(data) ? "push" : NULL;
}
