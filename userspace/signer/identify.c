#include "signer/identify.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/strmap.h"
#include "base/text.h"
#include "ip/address.h"
#include "policy/ssh_config.h"
#include "signer/known_hosts.h"

#define MOST_PORTS 64

struct search {
	const struct host_layers *layers;
	const struct host_key *key;
	const char *user;
	struct known_hosts known;
	struct strlist files;  /* that have been read */
	struct ssh_hops hops;  /* what ssh makes of each listed host */
	struct strlist listed; /* those hosts, in the same order */
	struct strlist names;
	struct strmap has_name;
	ARRAY(uint16_t) ports;
	struct host_identity best;
	int best_rank;
};

static void search_done(struct search *search)
{
	known_hosts_done(&search->known);
	strlist_done(&search->files);
	ssh_hops_done(&search->hops);
	strlist_done(&search->listed);
	strlist_done(&search->names);
	strmap_done(&search->has_name);
	free(search->ports.items);
}

/* A file that a sandbox can write would let it give any host a listed name. */
static void read_files(struct search *search, const struct strlist *files)
{
	const struct policy *policy = search->layers->items[0].policy;

	FOR_EACH(file, files) {
		AUTO_FREE char *real = realpath(*file, NULL);
		AUTO_BUFFER struct buffer text = { 0 };
		struct stat status;

		if (!real || strlist_has(&search->files, real) ||
		    ssh_file_is_within_reach(*file, policy) || stat(real, &status) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		strlist_add(&search->files, real);
		if (file_read(AT_FDCWD, real, LIMIT_KNOWN_HOSTS_BYTES, &text) == 0)
			known_hosts_parse(&text, &search->known);
	}
}

static uint16_t only_port(struct port_range ports)
{
	return ports.first == ports.last ? ports.first : 0;
}

/* Ssh's settings may give a listed host another name, or files of its own. */
static void read_known_hosts(struct search *search)
{
	const struct policy *policy = search->layers->items[0].policy;
	AUTO_STRLIST struct strlist usual = { 0 };

	ssh_usual_known_hosts(policy->home, &usual);
	read_files(search, &usual);
	FOR_EACH(rule, &policy->signing) {
		const struct ssh_target target = { rule->user, rule->alias ?: rule->name,
						   only_port(rule->ports) };

		if (rule->use != USE_SSH_LOGIN || rule->name[0] == '*')
			continue;
		struct ssh_hop hop;
		ssh_hop_find(&target, &hop);
		if (ssh_hop_is_within_reach(&hop, policy)) {
			ssh_hop_done(&hop);
			continue;
		}
		ARRAY_PUSH(&search->hops, hop);
		strlist_add(&search->listed, rule->name);
		read_files(search, &hop.known_hosts);
	}
}

static void add_guess(struct search *search, const char *name, uint16_t port)
{
	bool has_port = !port || search->ports.count == MOST_PORTS;

	FOR_EACH(known, &search->ports)
		has_port |= *known == port;
	if (!has_port)
		ARRAY_PUSH(&search->ports, port);
	if (!name || !ssh_word_is_plain(name) || strmap_get(&search->has_name, name))
		return;
	*strmap_slot(&search->has_name, name) = search;
	strlist_add(&search->names, name);
}

static void guess_from_rules(struct search *search, const struct policy *policy)
{
	FOR_EACH(rule, &policy->signing)
		if (rule->use == USE_SSH_LOGIN)
			add_guess(search, rule->name, only_port(rule->ports));
	FOR_EACH(rule, &policy->hosts)
		add_guess(search, rule->name, only_port(rule->ports));
	FOR_EACH(rule, &policy->addresses) {
		AUTO_FREE char *address =
			rule->prefix == 128 ? address_format(rule->address) : NULL;

		add_guess(search, address, only_port(rule->ports));
	}
}

static void guess_from_known_hosts(struct search *search)
{
	AUTO_STRLIST struct strlist written = { 0 };

	known_hosts_suggest(&search->known, search->key, &written);
	FOR_EACH(name, &written) {
		char *port = **name == '[' ? strstr(*name, "]:") : NULL;

		for (char *at = *name; *at; at++)
			*at = (char)tolower((unsigned char)*at);
		if (port)
			*port = '\0';
		add_guess(search, *name + (port != NULL),
			  port ? (uint16_t)strtoul(port + 2, NULL, 10) : 0);
	}
}

/* The best name is one that all allow; then one that is only reported; then one that is listed. */
static void consider(struct search *search, const char *name, uint16_t port)
{
	const struct key_request request = { USE_SSH_LOGIN, name, search->user, port };
	const struct host_layer *objector = signing_objector(search->layers, &request);
	const int rank = !objector                 ? 4
			 : objector->policy->audit ? 3
						   : 1 + (objector->kind != LAYER_OWN);

	if (rank <= search->best_rank)
		return;
	free(search->best.name);
	search->best = (struct host_identity){ xstrdup(name), port, false };
	search->best_rank = rank;
}

struct host_identity host_identify(const struct host_layers *layers, const struct host_key *key,
				   const char *user)
{
	AUTO(search_done) struct search search = { .layers = layers, .key = key, .user = user };

	read_known_hosts(&search);
	if (known_hosts_revoke(&search.known, key))
		return (struct host_identity){ .is_revoked = true };
	for (size_t i = 0; i < search.hops.count; i++) {
		const struct ssh_hop *hop = &search.hops.items[i];

		if (known_hosts_prove(&search.known, key, hop->host, hop->port, hop->known_as))
			consider(&search, search.listed.items[i], hop->port);
	}
	add_guess(&search, NULL, PORT_SSH);
	FOR_EACH(layer, layers)
		guess_from_rules(&search, layer->policy);
	guess_from_known_hosts(&search);
	FOR_EACH(name, &search.names)
		FOR_EACH(port, &search.ports)
			if (known_hosts_prove(&search.known, key, *name, *port, NULL))
				consider(&search, *name, *port);
	return search.best;
}
