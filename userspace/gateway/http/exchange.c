#include "gateway/http/exchange.h"

#include <errno.h>
#include <string.h>

#include "base/deadline.h"
#include "base/text.h"
#include "cgfence/limits.h"
#include "rules/destination.h"
#include "rules/hosts.h"

#define PUSH_SERVICE "git-receive-pack"

static void release_push(struct visit *visit, struct exchange *exchange)
{
	visit->tenant->held_pushes -= exchange->holds_push;
	exchange->holds_push = false;
	exchange->summary.refs = NULL;
	push_done(&exchange->push);
}

static void exchange_free(struct visit *visit, struct visit_task *task)
{
	struct exchange *exchange = (struct exchange *)task;

	release_push(visit, exchange);
	http_message_done(&exchange->request);
	http_message_done(&exchange->response);
	target_done(&exchange->target);
	buffer_done(&exchange->push_report);
	mask_done(&exchange->mask);
	free(exchange->url);
	free(exchange);
}

static bool answer(struct visit *visit, enum http_status status, const char *type, const char *body)
{
	const struct http_message *request = &exchange_of(visit)->request;

	buffer_printf(&visit->client.out,
		      "HTTP/1.1 %d %s\r\nServer: cgfence\r\nContent-Type: %s\r\n"
		      "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n"
		      "Content-Length: %zu\r\nConnection: close\r\n\r\n%s",
		      status, http_status_str(status), type, strlen(body),
		      request->has_head && request->parser.method == HTTP_HEAD ? "" : body);
	return visit_finish(visit);
}

bool exchange_fail(struct visit *visit, enum http_status status, char *text)
{
	AUTO_FREE char *body = xasprintf("cgfence: %s\n", text);

	free(text);
	if (!exchange_of(visit)->answered)
		return answer(visit, status, "text/plain; charset=utf-8", body);
	channel_end_like(&visit->client, &(struct channel){ .cut = true });
	return visit_finish(visit);
}

static bool refuse(struct visit *visit, enum http_status status, const char *why)
{
	const struct exchange *exchange = exchange_of(visit);

	return exchange_fail(visit, status,
			     consent_object(visit, "http",
					    exchange->url ? &exchange->summary : NULL, "%s", why));
}

bool exchange_reject(struct visit *visit, int code, const char *problem)
{
	return refuse(visit,
		      code == -E2BIG ? HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE
				     : HTTP_STATUS_BAD_REQUEST,
		      problem);
}

/* Git reads the report only once it has sent its pack. */
static bool discard_pack(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	const bool moved = channel_fill(&visit->client);
	const int result = http_message_read_body(&exchange->request, &visit->client.in);

	buffer_done(&exchange->request.body);
	if (result == 0 && !exchange->request.complete && !visit->client.ended &&
	    !visit_is_late(visit))
		return moved;
	return answer(visit, HTTP_STATUS_OK, "application/x-" PUSH_SERVICE "-result",
		      exchange->push_report.data);
}

static bool judge(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	const struct web_refusal refusal = consent_ask(visit, &exchange->summary);

	if (!refusal.message) {
		release_push(visit, exchange);
		return forward_begin(visit);
	}
	if (!refusal.culprit || !exchange->push.wants_report)
		return exchange_fail(visit, HTTP_STATUS_FORBIDDEN, refusal.message);
	AUTO_FREE char *reason = xasprintf("cgfence: %s", refusal.message);

	free(refusal.message);
	push_write_refusal(&exchange->push, refusal.culprit, reason, &exchange->push_report);
	return visit_enter_briefly(visit, discard_pack);
}

/* The server gets no part of a push until every ref in it is known. */
static bool read_push(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	struct http_message *request = &exchange->request;
	const bool moved = channel_fill(&visit->client);

	if (http_message_read_body(request, &visit->client.in) < 0)
		return exchange_reject(visit, -EBADMSG, request->problem);
	const int result = push_read(&exchange->push, &request->body);

	if (result == -EAGAIN && !request->complete && !visit->client.ended &&
	    !visit_is_late(visit))
		return moved;
	if (result < 0)
		return refuse(visit, HTTP_STATUS_FORBIDDEN,
			      result == -E2BIG ? "it pushes too many refs at once"
					       : "pushes are limited, and its refs cannot be read");
	exchange->summary.refs = &exchange->push.refs;
	return judge(visit);
}

static bool hold_push(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	struct http_message *request = &exchange->request;

	if (visit->tenant->held_pushes == LIMIT_HELD_PUSHES)
		return refuse(visit, HTTP_STATUS_SERVICE_UNAVAILABLE,
			      "too many pushes are starting");
	visit->tenant->held_pushes++;
	exchange->holds_push = true;
	if (http_message_count(request, "Content-Encoding") > 1 ||
	    push_set_encoding(&exchange->push, http_message_header(request, "Content-Encoding")) <
		    0)
		return refuse(visit, HTTP_STATUS_FORBIDDEN,
			      "pushes are limited, and its encoding is not gzip");
	if (http_message_header(request, "Expect") && request->parser.http_minor)
		buffer_add_text(&visit->client.out, "HTTP/1.1 100 Continue\r\n\r\n");
	http_message_remove(request, "Expect");
	return visit_enter_briefly(visit, read_push);
}

/* Whatever a server might take for a push. */
static bool may_be_push(const struct exchange *exchange)
{
	if (exchange->request.complete)
		return false;
	FOR_EACH(header, &exchange->request.headers)
		if (header_is(header, "Content-Type") &&
		    strcasestr(header->value.data, PUSH_SERVICE))
			return true;
	return exchange->target.path.ambiguous ||
	       strcasestr(exchange->target.path.bare, PUSH_SERVICE) ||
	       strcasestr(exchange->target.query, PUSH_SERVICE);
}

/* Gateways to CGI and its heirs read an underscore in a header's name as a hyphen. */
static const char *overriding_header(const struct http_message *request)
{
	static const char *const names[] = {
		"X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override",
		"X-Original-URL",         "X-Rewrite-URL",
	};

	FOR_EACH(header, &request->headers) {
		AUTO_FREE char *name = xstrdup(header->name.data);

		for (char *at = name; (at = strchr(at, '_'));)
			*at = '-';
		for (size_t i = 0; i < COUNT_OF(names); i++)
			if (!strcasecmp(name, names[i]))
				return names[i];
	}
	return NULL;
}

static void summarise(struct visit *visit, struct exchange *exchange)
{
	const struct target *target = &exchange->target;
	const bool secure = visit->client.tls;
	AUTO_BUFFER struct buffer url = { 0 };

	buffer_add_text(&url, secure ? "https://" : "http://");
	if (target->host) {
		buffer_add_text(&url, target->host);
		if (visit->port != (secure ? PORT_HTTPS : PORT_HTTP))
			buffer_printf(&url, ":%u", visit->port);
	} else {
		AUTO_FREE char *endpoint = endpoint_format(visit->address, visit->port);

		buffer_add_text(&url, endpoint);
	}
	buffer_add_text(&url, target->path.normal);
	exchange->url = buffer_take(&url);
	exchange->summary = (struct web_request){
		.method = http_message_method(&exchange->request),
		.url = exchange->url,
		.path = &target->path,
		.override = overriding_header(&exchange->request),
	};
}

static bool examine(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	const struct target *target = &exchange->target;

	if (exchange->request.parser.method == HTTP_CONNECT)
		return refuse(visit, HTTP_STATUS_FORBIDDEN,
			      "CONNECT would lead on to any other host");
	const char *problem = target_read(&exchange->target, &exchange->request, visit->client.tls);

	if (problem)
		return exchange_reject(visit, -EBADMSG, problem);
	summarise(visit, exchange);
	if (!visit->client.tls)
		visit_set_name(visit, target->host);
	else if (!target->host || !text_equal(target->host, visit->name))
		return refuse(visit, HTTP_STATUS_FORBIDDEN,
			      "its Host header is not the name that TLS was opened for");
	if (target->port && target->port != visit->port)
		return refuse(visit, HTTP_STATUS_FORBIDDEN, "its Host header names another port");
	exchange->scrutiny = consent_scrutiny(visit);
	return exchange->scrutiny.pushes && may_be_push(exchange) ? hold_push(visit) : judge(visit);
}

static bool read_request(struct visit *visit)
{
	struct exchange *exchange = exchange_of(visit);
	struct channel *client = &visit->client;
	const bool moved = channel_fill(client);

	/* A server that closes or speaks between requests is dialled afresh for the next. */
	if (channel_fill(&visit->server) || visit->server.in.length)
		visit_close_server(visit);
	if (!channel_has_room(client))
		return visit_is_late(visit) ? visit_finish(visit) : moved;
	if (client->in.length && !exchange->begun)
		exchange->begun = visit_enter_briefly(visit, read_request);
	const int result = http_message_read_head(&exchange->request, &client->in);

	if (result == 0)
		return examine(visit);
	if (result != -EAGAIN)
		return exchange_reject(visit, result, exchange->request.problem);
	if (!client->ended && !visit_is_late(visit))
		return moved;
	if (client->ended || !exchange->begun)
		return visit_finish(visit);
	return exchange_fail(visit, HTTP_STATUS_REQUEST_TIMEOUT,
			     xstrdup("The request's headers took too long to arrive."));
}

bool exchange_begin(struct visit *visit)
{
	struct exchange *exchange = xcalloc(1, sizeof(*exchange));

	exchange->task.free = exchange_free;
	http_message_init(&exchange->request, HTTP_REQUEST);
	visit_set_task(visit, &exchange->task);
	visit_enter(visit, read_request);
	visit->deadline = deadline_in(LIMIT_WEB_IDLE_SECONDS * 1000);
	return true;
}
