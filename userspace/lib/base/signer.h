/* What `run`, a sandbox's signer and cgfence-gpg agree on. docs/protocol.md has the messages. */
#pragma once

#define SIGNER_SOCKET "/.cgfence-signer" /* in ${tmp} */
#define SIGNER_VARIABLE "CGFENCE_SIGNER"
#define SIGNER_LISTENER_FD 3

#define GPG_SIGN_EXTENSION "gpg-sign-v1@cgfence"
#define GPG_KEYS_EXTENSION "gpg-keys-v1@cgfence"

/* Of the SSH agent protocol. */
enum agent_message {
	AGENT_FAILURE = 5,
	AGENT_SUCCESS = 6,
	AGENT_LIST = 11,
	AGENT_LIST_ANSWER = 12,
	AGENT_SIGN = 13,
	AGENT_SIGN_ANSWER = 14,
	AGENT_EXTENSION = 27,
};
