#include "policy/ssh_config.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/variables.h"
#include "policy/resolve/history.h"
#include "process/program.h"
#include "rules/destination.h"
#include "rules/find_rule.h"
#include "rules/signing.h"

#define PATIENCE_MS 5000
#define MOST_HOPS 8
#define READING_MARK "debug1: Reading configuration data "

/* [USER@]HOST, which ends at `end`, and :PORT if `has_port`. IPv6 is in brackets. */
static bool read_target(const char *text, const char *end, bool has_port, struct ssh_target *ret)
{
	const char *at = memrchr(text, '@', (size_t)(end - text));
	AUTO_FREE char *place = xstrndup(at ? at + 1 : text, (size_t)(end - (at ? at + 1 : text)));
	const bool in_brackets = place[0] == '[';
	char *after = strchrnul(place, in_brackets ? ']' : ':');
	struct port_range ports = { 0 };
	struct error unused;

	ret->user = at ? xstrndup(text, (size_t)(at - text)) : NULL;
	ret->host = xstrndup(place + in_brackets, (size_t)(after - place - in_brackets));
	after += *after == ']';
	if (*after && (!has_port || *after != ':' ||
		       (after[1] && port_range_parse(after + 1, &ports, &unused) < 0)))
		return false;
	ret->port = ports.first;
	return ports.first == ports.last && ssh_word_is_plain(ret->host) &&
	       (!ret->user || ssh_word_is_plain(ret->user));
}

bool ssh_target_of_url(const char *url, struct ssh_target *ret)
{
	const char *rest = text_after(url, "ssh://")
				   ?: text_after(url, "git+ssh://") ?: text_after(url, "ssh+git://");

	if (rest)
		return read_target(rest, strchrnul(rest, '/'), true, ret);
	const char *end = url + strcspn(url, "[:/");
	if (*end == '[')
		end = strchrnul(strchrnul(end, ']'), ':');
	return *end == ':' && !text_after(end, "://") && !text_after(end, "::") &&
	       read_target(url, end, false, ret);
}

void ssh_target_done(struct ssh_target *target)
{
	free(target->user);
	free(target->host);
}

/* Runs the system's program of the first word's name. */
static bool ask(const char **arguments, struct buffer *output, struct buffer *errors)
{
	AUTO_FREE char *program = system_program(arguments[0]);
	AUTO_FREE char *no_shell = system_program("false");
	AUTO_STRLIST struct strlist environment = { 0 };

	/* `Match exec` would run a command, from a file that a sandbox may be able to write. */
	variables_set(&environment, "SHELL", no_shell ?: "/");
	system_environment(&environment);
	arguments[0] = program;
	const bool has_answered =
		program && program_run(&(struct program_call){ arguments, environment.items, NULL,
							       output, errors, PATIENCE_MS }) == 0;
	arguments[0] = NULL;
	return has_answered;
}

static char *setting(const struct buffer *settings, const char *key)
{
	AUTO_FREE char *start = xasprintf("\n%s ", key);
	const char *line = strstr(buffer_text(settings), start);
	const char *value = line ? line + strlen(start) : NULL;

	return value && !text_after(value, "none\n") ? xstrndup(value, strcspn(value, "\n")) : NULL;
}

static void add_files(const struct buffer *settings, const char *key, struct strlist *ret)
{
	AUTO_FREE char *words = setting(settings, key);

	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		if (word[0] == '/')
			strlist_add(ret, word);
}

static void ask_for_settings(const struct ssh_target *target, struct buffer *ret,
			     struct strlist *ret_files)
{
	AUTO_FREE char *port = xasprintf("-p%u", target->port);
	AUTO_FREE char *user = xasprintf("-l%s", target->user ?: "");
	const char *arguments[] = { "ssh", "-vG", NULL, NULL, NULL, NULL, NULL };
	AUTO_BUFFER struct buffer log = { 0 };
	size_t count = 2;

	if (target->port)
		arguments[count++] = port;
	if (target->user)
		arguments[count++] = user;
	arguments[count++] = "--";
	arguments[count] = target->host;
	buffer_add_byte(ret, '\n');
	if (!ask(arguments, ret, &log))
		buffer_done(ret);
	for (const char *at = buffer_text(&log); (at = strstr(at, READING_MARK));) {
		at += strlen(READING_MARK);
		strlist_adopt(ret_files, xstrndup(at, strcspn(at, "\r\n")));
	}
}

void ssh_hop_find(const struct ssh_target *target, struct ssh_hop *ret)
{
	AUTO_BUFFER struct buffer settings = { 0 };
	struct strlist files = { 0 };

	ask_for_settings(target, &settings, &files);
	AUTO_FREE char *port = setting(&settings, "port");
	AUTO_FREE char *command = setting(&settings, "proxycommand");
	*ret = (struct ssh_hop){
		.alias = xstrdup(target->host),
		.user = setting(&settings, "user") ?: target->user ? xstrdup(target->user) : NULL,
		.host = setting(&settings, "hostname") ?: xstrdup(target->host),
		.port = port ? (uint16_t)strtoul(port, NULL, 10) : target->port ?: PORT_SSH,
		.known_as = setting(&settings, "hostkeyalias"),
		.settings = files,
		.jumps = setting(&settings, "proxyjump"),
	};
	ret->is_direct = !command && !ret->jumps;
	add_files(&settings, "userknownhostsfile", &ret->known_hosts);
	add_files(&settings, "globalknownhostsfile", &ret->known_hosts);
}

void ssh_hop_done(struct ssh_hop *hop)
{
	free(hop->alias);
	free(hop->user);
	free(hop->host);
	free(hop->known_as);
	free(hop->jumps);
	strlist_done(&hop->known_hosts);
	strlist_done(&hop->settings);
}

/* Only the first of a list of jumps is reached by its own settings. */
static void add_hops(const struct ssh_target *target, bool is_first, int depth,
		     struct ssh_hops *ret)
{
	struct ssh_hop hop;

	ssh_hop_find(target, &hop);
	hop.is_direct &= is_first;
	AUTO_FREE char *jumps = is_first && depth < MOST_HOPS ? TAKE(hop.jumps) : NULL;
	for (char *rest = jumps, *word; ret->count < MOST_HOPS && (word = strsep(&rest, ","));) {
		AUTO(ssh_target_done) struct ssh_target jump = { 0 };
		const char *place = text_after(word, "ssh://") ?: word;

		if (read_target(place, strchr(place, '\0'), true, &jump))
			add_hops(&jump, word == jumps, depth + 1, ret);
	}
	ARRAY_PUSH(ret, hop);
}

void ssh_hops_find(const struct ssh_target *target, struct ssh_hops *ret)
{
	add_hops(target, true, 0, ret);
}

void ssh_hops_done(struct ssh_hops *hops)
{
	FOR_EACH(hop, hops)
		ssh_hop_done(hop);
	free(hops->items);
}

/* `base` hides ~/.ssh, and what is linked from there, also where the home was writable. */
static bool was_writable(const char *path, const char *real, const char *home)
{
	AUTO_HISTORY struct history history = { 0 };
	const char *in_home = path_beneath(path, home);
	struct error damaged;

	if (path_beneath(in_home ?: "", "/.ssh") || path_beneath(path, "/etc"))
		return false;
	return (path_is_shared(real) && !path_beneath(real, home)) ||
	       history_load(home, &history, &damaged) < 0 || !history.is_complete ||
	       history_covers(&history, real);
}

bool ssh_file_is_within_reach(const char *path, const struct policy *policy)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return !real || policy_lets_write(policy, path) || policy_lets_write(policy, real) ||
	       was_writable(path, real, policy->home);
}

bool ssh_hop_is_within_reach(const struct ssh_hop *hop, const struct policy *policy)
{
	FOR_EACH(file, &hop->settings)
		if (ssh_file_is_within_reach(*file, policy))
			return true;
	return false;
}

void ssh_usual_known_hosts(const char *home, struct strlist *ret)
{
	strlist_adopt(ret, xasprintf("%s/.ssh/known_hosts", home));
	strlist_adopt(ret, xasprintf("%s/.ssh/known_hosts2", home));
	strlist_add(ret, "/etc/ssh/ssh_known_hosts");
	strlist_add(ret, "/etc/ssh/ssh_known_hosts2");
}

char *ssh_known_name(const char *host, uint16_t port)
{
	return port == PORT_SSH ? xstrdup(host) : xasprintf("[%s]:%u", host, port);
}

static bool has_entry(const char *file, const char *name)
{
	return access(file, R_OK) == 0 &&
	       ask((const char *[]){ "ssh-keygen", "-F", name, "-f", file, NULL }, NULL, NULL);
}

bool ssh_hop_is_known(const struct ssh_hop *hop, const char *home)
{
	AUTO_STRLIST struct strlist files = { 0 };
	AUTO_FREE char *name = ssh_known_name(hop->host, hop->port);

	strlist_add_all(&files, &hop->known_hosts);
	ssh_usual_known_hosts(home, &files);
	FOR_EACH(file, &files)
		if (has_entry(*file, hop->known_as ?: name) ||
		    (!hop->known_as && hop->port != PORT_SSH && has_entry(*file, hop->host)))
			return true;
	return false;
}
