#include "signer/ssh.h"

#include "base/signer.h"
#include "signer/identify.h"

#define USERS_AGENT "your ssh-agent"

void ssh_client_done(struct ssh_client *client)
{
	close_fd(&client->agent);
	buffer_done(&client->binding);
	buffer_done(&client->session_id);
	buffer_done(&client->host_blob);
	host_key_done(&client->host_key);
}

static bool refuse(const struct ssh_client *client, const char *name, enum key_fault fault)
{
	report_key_refusal(client->consent,
			   &(struct key_request){ .use = USE_SSH_LOGIN, .name = name }, fault,
			   false);
	return false;
}

static bool exchange(int agent, const struct buffer *message, enum agent_message expected,
		     struct buffer *reply)
{
	return wire_send(agent, message) == 0 && wire_receive(agent, reply) == 0 &&
	       buffer_text(reply)[0] == (char)expected;
}

static bool ask_for_keys(int agent, struct buffer *reply)
{
	return exchange(agent, &(struct buffer){ (char[]){ AGENT_LIST }, 1, 1 }, AGENT_LIST_ANSWER,
			reply);
}

/*
 * The socket may lie where a sandbox can put a link to another service, so nothing of the
 * sandbox's is sent until it has answered as an agent. It gets the binding for the sake of keys
 * that `ssh-add -h` has limited; other agents refuse that, to no harm.
 */
static bool reach_agent(struct ssh_client *client)
{
	AUTO_BUFFER struct buffer reply = { 0 };

	if (client->is_forwarded)
		return refuse(client, USERS_AGENT, KEY_FORWARDED);
	if (client->agent < 0) {
		AUTO_CLOSE int agent = wire_connect(getenv("SSH_AUTH_SOCK") ?: "/");

		if (agent < 0 || !ask_for_keys(agent, &reply))
			return refuse(client, USERS_AGENT, KEY_NO_AGENT);
		client->agent = TAKE_FD(agent);
	}
	if (client->binding.length && !client->agent_has_binding)
		exchange(client->agent, &client->binding, AGENT_SUCCESS, &reply);
	client->agent_has_binding = client->binding.length > 0;
	return true;
}

bool ssh_bind(struct ssh_client *client, const struct signer_request *request,
	      const struct buffer *message, struct buffer *reply)
{
	AUTO_HOST_KEY struct host_key key = { 0 };

	client->is_forwarded |= request->is_forwarding;
	if (client->is_forwarded || client->binding.length ||
	    !host_key_parse(request->host_key, time(NULL), &key) ||
	    !signature_verifies(wire_of(&key.plain), request->signature, request->session_id))
		return false;
	SWAP(client->host_key, key);
	buffer_add(&client->binding, message->data, message->length);
	buffer_add(&client->session_id, request->session_id.at, request->session_id.left);
	buffer_add(&client->host_blob, request->host_key.at, request->host_key.left);
	buffer_add_byte(reply, AGENT_SUCCESS);
	return true;
}

bool ssh_list(struct ssh_client *client, struct buffer *reply)
{
	const struct policy *policy = &client->consent->policy;

	if (policy_lists_use(policy, USE_GPG_SIGN) && !policy_lists_use(policy, USE_SSH_LOGIN) &&
	    !policy_lists_use(policy, USE_SSH_SIGN) && !policy->audit) {
		buffer_add_byte(reply, AGENT_LIST_ANSWER);
		wire_add_number(reply, 0);
		return true;
	}
	return reach_agent(client) && ask_for_keys(client->agent, reply);
}

static bool have_signed(struct ssh_client *client, const struct key_request *use, struct wire key,
			const struct buffer *message, struct buffer *reply)
{
	AUTO_FREE char *fingerprint = key_fingerprint(key);

	return reach_agent(client) && exchange(client->agent, message, AGENT_SIGN_ANSWER, reply) &&
	       report_key_use(client->consent, use, fingerprint);
}

/* A signature for the session that the host has signed is good at that host alone. */
static bool is_bound(const struct ssh_client *client, const struct signer_request *request)
{
	return client->binding.length &&
	       wire_equal(request->session_id, wire_of(&client->session_id)) &&
	       (!request->names_host || wire_equal(request->host_key, wire_of(&client->host_blob)));
}

/* No rule can list it, so only audit mode lets it pass. */
static bool permit_unknown_host(const struct ssh_client *client, const struct key_request *use)
{
	const struct host_layer *objector = signing_objector(
		&client->consent->layers, &(struct key_request){ .use = USE_SSH_LOGIN });
	const bool audited = objector && objector->policy->audit;

	report_key_refusal(client->consent, use, KEY_UNKNOWN_HOST, audited);
	return audited;
}

bool ssh_log_in(struct ssh_client *client, const struct signer_request *request,
		const struct buffer *message, struct buffer *reply)
{
	AUTO_FREE char *user = wire_text(request->name, LIMIT_SIGNING_NAME_BYTES);

	if (client->is_forwarded)
		return refuse(client, USERS_AGENT, KEY_FORWARDED);
	if (!user || !is_bound(client, request))
		return refuse(client, user ?: "?", KEY_UNBOUND);
	const struct host_identity host =
		host_identify(&client->consent->layers, &client->host_key, user);
	AUTO_FREE char *name = host.name ?: key_fingerprint(wire_of(&client->host_key.plain));
	const struct key_request use = { USE_SSH_LOGIN, name, user, host.port };
	if (host.is_revoked)
		return refuse(client, name, KEY_REVOKED_HOST);
	return (host.name ? consent_permits(client->consent, &use)
			  : permit_unknown_host(client, &use)) &&
	       have_signed(client, &use, request->key, message, reply);
}

bool ssh_sign(struct ssh_client *client, const struct signer_request *request,
	      const struct buffer *message, struct buffer *reply)
{
	AUTO_FREE char *name = request->ask == ASK_SIGNATURE
				       ? wire_text(request->name, LIMIT_SIGNING_NAME_BYTES)
				       : NULL;
	const struct key_request use = { .use = USE_SSH_SIGN, .name = name };

	if (!name)
		return refuse(client, "other data", KEY_OTHER_DATA);
	return consent_permits(client->consent, &use) &&
	       have_signed(client, &use, request->key, message, reply);
}
