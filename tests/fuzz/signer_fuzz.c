/* Any program in a sandbox can send its signer these bytes. */
#include "fuzz.h"
#include "signer/host_key.h"
#include "signer/known_hosts.h"
#include "signer/request.h"

static bool lies_in(struct wire part, const uint8_t *data, size_t size)
{
	return !part.left || (part.at >= data && part.at + part.left <= data + size);
}

/* With an entry for the key's own authority, so that its principals are read. */
static void try_binding(const struct signer_request *request)
{
	AUTO_HOST_KEY struct host_key key = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };

	if (!host_key_parse(request->host_key, 1, &key))
		return;
	struct known_host entry = { KNOWN_AUTHORITY, (char[]){ "*" }, key.authority };
	const struct known_hosts known = { &entry, 1, 1 };
	signature_verifies(wire_of(&key.plain), request->signature, request->session_id);
	known_hosts_suggest(&known, &key, &names);
	require(key.principals.length || !known_hosts_prove(&known, &key, "a.example", 22, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct signer_request request =
		signer_request_parse((struct wire){ data, size, false });
	const struct wire parts[] = { request.key,       request.session_id, request.host_key,
				      request.signature, request.name,       request.data };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		require(lies_in(parts[i], data, size));
	require(request.ask != ASK_MANAGEMENT || request.act);
	if (request.ask == ASK_BIND)
		try_binding(&request);
	if (request.ask == ASK_GPG_SIGNATURE)
		git_payload_kind(request.data);
	return 0;
}
