#include "cgfenced/gateway/gateways.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfenced/core/events.h"
#include "cgfenced/dns/dns.h"
#include "cgfenced/dns/leases.h"
#include "cgfenced/report/denials.h"
#include "cgfenced/report/explainer.h"

#define MOST_REPORT_BYTES (64 << 10)
#define MOST_UNREACHABLE_BYTES (4 << 10)

static void add_copy(struct message *message, int fd)
{
	if (fd >= 0)
		message->fds[message->fd_count++] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/* If a descriptor cannot be had, sending fails, and the gateway is replaced. */
static void send_description(const struct sandbox *sandbox)
{
	const struct sandbox_dns *dns = &sandbox->dns;
	struct message message = { .json = json_pack("{ss sI}", "op", "sandbox", "handle",
						     (json_int_t)sandbox->handle),
				   .fd_count = 1 };
	int listeners = 0;

	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++) {
		listeners |= (dns->listeners[listener] >= 0) << listener;
		add_copy(&message, dns->listeners[listener]);
	}
	add_copy(&message, dns->lease_file);
	AUTO_BUFFER struct buffer text = json_line_from(
		json_pack("{ss* sI sI sb so sO sO? ss? si sb}", "container_of",
			  sandbox->attached && sandbox->parent ? sandbox->parent->id : NULL,
			  "parent", (json_int_t)sandbox->parent_handle, "outermost",
			  (json_int_t)sandbox_outermost(sandbox)->handle, "audit",
			  policy_of(sandbox)->audit, "rules", rule_set_network(&sandbox->rules),
			  "ceilings", sandbox->rules.ceilings->network, "secrets",
			  json_object_get(dns->secrets, "secrets"), "seed",
			  json_get_text(dns->secrets, "seed"), "listeners", listeners, "leases",
			  dns->leases != NULL));
	message.fds[0] = memory_file(text.data);
	helper_send(&sandbox->user->gateway, message);
}

static void send_family(const struct user *user, const struct sandbox *parent)
{
	FOR_EACH_SANDBOX(sandbox, user->daemon) {
		if (sandbox->user != user || sandbox->parent != parent || sandbox->how_ended)
			continue;
		send_description(sandbox);
		if (sandbox->children.count)
			send_family(user, sandbox);
	}
}

static void send_settings(struct user *user)
{
	struct message message = { .json = json_pack("{ss}", "op", "settings") };

	json_object_update(message.json, user->daemon->settings.network);
	add_copy(&message, user->daemon->kernel.dns.orig_dsts);
	helper_send(&user->gateway, message);
}

static void take_losses(struct sandbox *sandbox, json_int_t count)
{
	__atomic_add_fetch(&counters_of(sandbox)->refused, (uint32_t)count, __ATOMIC_SEQ_CST);
	count_lost(sandbox, (uint32_t)count);
}

/* It is no denial, so it is neither counted nor explained. */
static void take_unreachable(struct sandbox *sandbox, const json_t *report)
{
	const json_t *facts = json_object_get(report, "facts");
	AUTO_FREE char *message = json_to_bytes(json_object_get(facts, "message"));

	if (json_dumpb(report, NULL, 0, JSON_COMPACT) > MOST_UNREACHABLE_BYTES ||
	    event_log_is_backed_up(&sandbox->daemon->log) ||
	    !kernel_may_record(&sandbox->daemon->kernel, sandbox->handle))
		return;
	json_t *event = sandbox_event(sandbox, "unreachable", NULL);

	json_object_update_new(event,
			       json_pack("{ss* ss* sI ss*}", "op", json_get_text(facts, "op"),
					 "target", json_get_text(facts, "target"), "pid",
					 json_get_integer(report, "pid"), "comm",
					 json_get_text(report, "comm")));
	event_say(event, "%s", message ?: "");
	sandbox_publish(sandbox, event);
}

/* It may speak only of its own user's sandboxes. */
static int on_message(void *context, const struct message *message)
{
	struct user *user = context;
	struct sandbox *sandbox = sandbox_by_handle(
		user->daemon, (uint32_t)json_get_integer(message->json, "handle"));
	const char *op = json_get_text(message->json, "op");
	json_auto_t *denial = NULL;

	if (!sandbox || sandbox->user != user || sandbox->how_ended)
		return 0;
	if (text_equal(op, "lease"))
		helper_send(
			&user->gateway,
			(struct message){ .json = leases_answer(sandbox, message->json, &denial) });
	else if (text_equal(op, "lost"))
		take_losses(sandbox, json_get_integer(message->json, "count"));
	else if (text_equal(op, "unreachable"))
		take_unreachable(sandbox, message->json);
	else if (text_equal(op, "denial"))
		denial = json_incref(message->json);
	if (denial && json_dumpb(denial, NULL, 0, JSON_COMPACT) > MOST_REPORT_BYTES)
		take_losses(sandbox, 1);
	else if (denial)
		denials_take_report(sandbox, denial);
	return 0;
}

static int restart(sd_event_source *timer, uint64_t now, void *context);

/* It exits by itself once it has had no sandbox for a while. */
static void on_ended(void *context, int status, const char *how)
{
	struct user *user = context;

	if (status != 0)
		publish_health(user->daemon, NULL, false,
			       "%s. Names and web traffic of user %u wait for the next one.", how,
			       user->uid);
	if (user->sandboxes)
		helper_retry(&user->gateway, restart, user);
}

static bool start(struct user *user)
{
	const struct helper_options options = { HELPER_GATEWAY,        user->uid,
						.answers_pings = true, .context = user,
						.take = on_message,    .ended = on_ended };
	struct error error;

	if (helper_start(&user->gateway, &options, &error) < 0) {
		on_ended(user, -EIO, error.text);
		return false;
	}
	send_settings(user);
	send_family(user, NULL);
	return true;
}

static int restart(UNUSED sd_event_source *timer, UNUSED uint64_t now, void *context)
{
	struct user *user = context;

	if (user->sandboxes && start(user))
		publish_health(user->daemon, NULL, true, "cgfence-gateway was started again.");
	return 0;
}

static int on_first_use(sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
			void *context)
{
	struct user *user = context;

	if (!user->gateway.pid && !timer_is_set(user->gateway.retry))
		start(user);
	return source ? sd_event_source_set_enabled(source, SD_EVENT_OFF) : 0;
}

void gateway_announce(struct sandbox *sandbox)
{
	struct sandbox_dns *dns = &sandbox->dns;
	struct user *user = sandbox->user;

	if (user->gateway.pid)
		send_description(sandbox);
	else if (dns_can_resolve(sandbox))
		on_first_use(NULL, -1, 0, user);
	for (enum listener listener = 0; !user->gateway.pid && listener < LISTENER_COUNT;
	     listener++)
		if (dns->listeners[listener] >= 0 && !dns->first_use[listener])
			sd_event_add_io(main_loop(), &dns->first_use[listener],
					dns->listeners[listener], EPOLLIN, on_first_use, user);
	/* It hears of a change before any query that follows the caller's reply. */
	helper_flush(&user->gateway);
}

void gateway_withdraw(struct sandbox *sandbox)
{
	for (enum listener listener = 0; listener < LISTENER_COUNT; listener++)
		sd_event_source_disable_unref(TAKE(sandbox->dns.first_use[listener]));
	helper_send(&sandbox->user->gateway,
		    (struct message){ .json = json_pack("{ss sI}", "op", "end", "handle",
							(json_int_t)sandbox->handle) });
}
