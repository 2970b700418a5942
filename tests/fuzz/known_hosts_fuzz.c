/* Servers choose much of what is in the known hosts, and repositories what is in a remote's URL. */
#include "fuzz.h"
#include "policy/ssh_config.h"
#include "rules/signing.h"
#include "signer/known_hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_KNOWN_HOSTS struct known_hosts known = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO(ssh_target_done) struct ssh_target target = { 0 };

	buffer_add(&text, data, size);
	if (ssh_target_of_url(buffer_text(&text), &target))
		require(ssh_word_is_plain(target.host) &&
			(!target.user || ssh_word_is_plain(target.user)));
	known_hosts_parse(&text, &known);
	if (!known.count)
		return 0;
	const struct host_key key = { .plain = known.items[0].key };
	known_hosts_revoke(&known, &key);
	known_hosts_suggest(&known, &key, &names);
	known_hosts_prove(&known, &key, "git.example.org", 2222, NULL);
	return 0;
}
