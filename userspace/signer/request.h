/* What a sandbox asks of its signer. Any program in there can have written the bytes. */
#pragma once

#include "base/wire.h"

enum ask {
	ASK_LIST,
	ASK_BIND,
	ASK_LOGIN,
	ASK_SIGNATURE, /* in OpenSSH's SSHSIG format */
	ASK_OTHER_DATA,
	ASK_GPG_SIGNATURE,
	ASK_GPG_KEYS,
	ASK_FEATURE,    /* a question whether something is there, which may be answered with no */
	ASK_MANAGEMENT, /* and all that is unknown or malformed */
};

/* It borrows the message. Members that do not apply are empty. */
struct signer_request {
	enum ask ask;
	struct wire key;        /* the user's public key, or the name of a GPG key */
	struct wire session_id; /* of a binding or a login */
	struct wire host_key;   /* of a binding, and of a login that names it */
	bool names_host;        /* such a login */
	struct wire signature;  /* of a binding */
	bool is_forwarding;     /* the same */
	struct wire name;       /* the account of a login, or a namespace */
	struct wire data;       /* that GPG is to sign */
	const char *act;        /* for ASK_MANAGEMENT: "add a key" */
};

struct signer_request signer_request_parse(struct wire message);
/* "commit", "tag" or "push" if git could be asking to have these bytes signed, or else NULL. */
const char *git_payload_kind(struct wire data);
