/* The sandbox's SSH agent, for one connection. It holds no key, and asks the user's agent. */
#pragma once

#include "signer/consent.h"
#include "signer/host_key.h"
#include "signer/request.h"

struct ssh_client {
	const struct consent *consent;
	int agent; /* the user's, or -1 */
	bool is_forwarded;
	/* Of a binding whose signature is good. It lasts as long as the connection. */
	struct buffer binding, session_id, host_blob;
	bool agent_has_binding;
	struct host_key host_key;
};

void ssh_client_done(struct ssh_client *client);
/* These return false for a refusal. The last three need fresh rules. */
bool ssh_bind(struct ssh_client *client, const struct signer_request *request,
	      const struct buffer *message, struct buffer *reply);
bool ssh_list(struct ssh_client *client, struct buffer *reply);
bool ssh_log_in(struct ssh_client *client, const struct signer_request *request,
		const struct buffer *message, struct buffer *reply);
bool ssh_sign(struct ssh_client *client, const struct signer_request *request,
	      const struct buffer *message, struct buffer *reply);
