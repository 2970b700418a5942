#include "daemon/accounts.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "daemon/connection.h"
#include "daemon/sandbox.h"
#include "util/file.h"

#define SUBORDINATE_UIDS "/etc/subuid"
#define FIRST_SUBORDINATE_UID 65536

#define CLOSERS_MAX 8
#define CLOSER_STACK_BYTES (128 << 10)

uid_t payer_of(uid_t uid)
{
	AUTO_BUFFER struct buffer ranges = { 0 };

	if (uid < FIRST_SUBORDINATE_UID ||
	    file_read(AT_FDCWD, SUBORDINATE_UIDS, 1 << 24, &ranges) < 0)
		return uid;
	for (char *rest = ranges.data, *line; (line = strsep(&rest, "\n"));) {
		char *field = strchr(line, ':');
		const unsigned long first = field ? strtoul(field + 1, &field, 10) : 0;

		if (field && *field == ':' && uid >= first &&
		    uid - first < strtoul(field + 1, NULL, 10))
			return (uid_t)first;
	}
	return uid;
}

static struct account *find_or_open(struct daemon *daemon, uid_t payer, bool inside)
{
	struct account *found = NULL;

	for (struct account *account = LIST_FIRST(&daemon->accounts), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		if (account->payer == payer && account->inside == inside) {
			found = account;
		} else if (!account->connections && !account->closers) {
			LIST_REMOVE(account, link);
			free(account);
		}
	}
	if (found)
		return found;
	found = xcalloc(1, sizeof(*found));
	found->payer = payer;
	found->inside = inside;
	found->last_turn = daemon->turns;
	TAILQ_INIT(&found->waiting);
	LIST_INSERT_HEAD(&daemon->accounts, found, link);
	return found;
}

static size_t connections_from(const struct sandbox *top)
{
	const struct connection *connection;
	size_t count = 0;

	TAILQ_FOREACH(connection, &top->daemon->connections, link)
		count += sandbox_holds(top, sandbox_by_handle(top->daemon, connection->inside));
	return count;
}

struct account *account_join(struct daemon *daemon, uid_t uid, uint32_t inside)
{
	const struct sandbox *sandbox = sandbox_by_handle(daemon, inside);
	struct account *account =
		find_or_open(daemon, sandbox ? sandbox->payer : payer_of(uid), inside);

	if (account->connections >= LIMIT_CONNECTIONS_PER_USER || account_is_overdrawn(account) ||
	    (sandbox && connections_from(sandbox_top(sandbox)) >= LIMIT_CONNECTIONS_PER_SANDBOX))
		return NULL;
	account->connections++;
	return account;
}

void account_leave(struct account *account)
{
	account->connections--;
}

bool account_is_overdrawn(const struct account *account)
{
	return account->closers >= CLOSERS_MAX ||
	       account->buffered_bytes > LIMIT_BUFFERED_BYTES_PER_USER;
}

struct account *account_next(struct daemon *daemon)
{
	struct account *account, *next = NULL;

	LIST_FOREACH(account, &daemon->accounts, link)
		if (!TAILQ_EMPTY(&account->waiting) &&
		    (!next || account->last_turn < next->last_turn))
			next = account;
	if (next)
		next->last_turn = ++daemon->turns;
	return next;
}

struct discard {
	struct account *account;
	size_t count;
	int fds[];
};

static void *close_all(void *context)
{
	AUTO_FREE struct discard *discard = context;

	for (size_t i = 0; i < discard->count; i++)
		close(discard->fds[i]);
	discard->account->closers--;
	return NULL;
}

void account_discard_fds(struct account *account, const int *fds, size_t count)
{
	struct discard *discard = xcalloc(1, sizeof(*discard) + count * sizeof(*fds));
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	discard->account = account;
	discard->count = count;
	memcpy(discard->fds, fds, count * sizeof(*fds));
	account->closers++;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
	pthread_attr_setsigmask_np(&attributes, &all);
	if (pthread_create(&thread, &attributes, close_all, discard) != 0)
		close_all(discard);
	pthread_attr_destroy(&attributes);
}
