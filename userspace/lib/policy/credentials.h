/* Tells by its shape whether a text holds a credential, in time linear in its length. */
#pragma once

enum credential {
	CREDENTIAL_PASSWORD = 1 << 0, /* in a URL, a connection string, JSON or a header */
	CREDENTIAL_KEY = 1 << 1,      /* a private key */
	CREDENTIAL_TOKEN = 1 << 2,    /* of a well-known shape */
};

/* Every kind that it holds, also wrapped in base64. */
unsigned int credentials_in(const char *text);
