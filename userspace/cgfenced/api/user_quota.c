#include "cgfenced/api/user_quota.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "cgfenced/api/connection.h"
#include "cgfenced/core/sandbox.h"

#define CLOSERS_MAX 8
#define CLOSER_STACK_BYTES (128 << 10)

static struct user_quota *find_or_open(struct daemon *daemon, uid_t quota_uid, bool inside)
{
	struct user_quota *found = NULL;

	for (struct user_quota *quota = LIST_FIRST(&daemon->server->quotas), *next; quota;
	     quota = next) {
		next = LIST_NEXT(quota, link);
		if (quota->quota_uid == quota_uid && quota->inside == inside) {
			found = quota;
		} else if (!quota->connections && !quota->closers) {
			LIST_REMOVE(quota, link);
			free(quota);
		}
	}
	if (found)
		return found;
	found = xcalloc(1, sizeof(*found));
	found->quota_uid = quota_uid;
	found->inside = inside;
	found->last_turn = daemon->server->turns;
	TAILQ_INIT(&found->waiting);
	LIST_INSERT_HEAD(&daemon->server->quotas, found, link);
	return found;
}

static size_t connections_from(const struct sandbox *top)
{
	const struct connection *connection;
	size_t count = 0;

	TAILQ_FOREACH(connection, &top->daemon->server->connections, link)
		count += sandbox_holds(top, sandbox_by_handle(top->daemon, connection->inside));
	return count;
}

struct user_quota *user_quota_join(struct daemon *daemon, uid_t uid, uint32_t inside)
{
	const struct sandbox *sandbox = sandbox_by_handle(daemon, inside);
	struct user_quota *quota =
		find_or_open(daemon, sandbox ? sandbox->user->uid : quota_uid_of(uid), inside);

	if (quota->connections >= LIMIT_CONNECTIONS_PER_USER || user_quota_is_exceeded(quota) ||
	    (sandbox &&
	     connections_from(sandbox_outermost(sandbox)) >= LIMIT_CONNECTIONS_PER_SANDBOX))
		return NULL;
	quota->connections++;
	return quota;
}

void user_quota_leave(struct user_quota *quota)
{
	quota->connections--;
}

bool user_quota_is_exceeded(const struct user_quota *quota)
{
	return quota->closers >= CLOSERS_MAX ||
	       quota->buffered_bytes > LIMIT_BUFFERED_BYTES_PER_USER;
}

struct user_quota *user_quota_next(struct daemon *daemon)
{
	struct user_quota *quota, *next = NULL;

	LIST_FOREACH(quota, &daemon->server->quotas, link)
		if (!TAILQ_EMPTY(&quota->waiting) && (!next || quota->last_turn < next->last_turn))
			next = quota;
	if (next)
		next->last_turn = ++daemon->server->turns;
	return next;
}

struct discard {
	struct user_quota *quota;
	size_t count;
	int fds[];
};

static void *close_all(void *context)
{
	AUTO_FREE struct discard *discard = context;

	for (size_t i = 0; i < discard->count; i++)
		close(discard->fds[i]);
	discard->quota->closers--;
	return NULL;
}

void user_quota_discard_fds(struct user_quota *quota, const int *fds, size_t count)
{
	struct discard *discard = xcalloc(1, sizeof(*discard) + count * sizeof(*fds));
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;

	discard->quota = quota;
	discard->count = count;
	memcpy(discard->fds, fds, count * sizeof(*fds));
	quota->closers++;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK_BYTES);
	pthread_attr_setsigmask_np(&attributes, &all);
	if (pthread_create(&thread, &attributes, close_all, discard) != 0)
		close_all(discard);
	pthread_attr_destroy(&attributes);
}
