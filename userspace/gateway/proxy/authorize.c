#include "gateway/proxy/authorize.h"

#include "base/text.h"
#include "gateway/denial.h"

#define SHOWN_METHOD_BYTES 64
#define SHOWN_URL_BYTES 1024

static struct host_query query_of(const struct connection *connection)
{
	return (struct host_query){
		.layers = &connection->sandbox->layers,
		.name = connection->name,
		.address = connection->address,
		.port = connection->port,
		.resolved = connection->route != ROUTE_UNRESOLVED,
		.is_private = connection->route == ROUTE_PRIVATE,
	};
}

struct inspection inspection_needed(const struct connection *connection)
{
	const struct host_query query = query_of(connection);
	struct inspection inspection = request_inspection(&query);

	if (!inspection.refused && connection->name)
		inspection.requests |= secrets_covers(&connection->sandbox->secrets,
						      connection->name, connection->port);
	return inspection;
}

static char *target_of(const struct connection *connection, const struct web_request *request)
{
	if (request)
		return xasprintf("%.*s %.*s", SHOWN_METHOD_BYTES, request->method, SHOWN_URL_BYTES,
				 request->url);
	return connection_target(connection);
}

/* Takes over the decision's text, and returns the message. */
static char *report(const struct connection *connection, const char *op,
		    const struct web_request *request, struct request_decision decision)
{
	const struct host_layer *layer = decision.layer;
	const char *reason = decision.rule && decision.rule->reason ? decision.rule->reason : "";
	const bool audited = layer && layer->policy->audit;
	AUTO_FREE char *target = target_of(connection, request);
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, audited ? "Would block: " : "Blocked: ");
	if (request && decision.culprit)
		buffer_printf(&text, "pushing %s to %s", decision.culprit, connection->name);
	else if (request)
		buffer_add_text(&text, target);
	else
		buffer_printf(&text, "%s to %s", op ? "a request" : "connecting", target);
	buffer_printf(&text, ", because %s.%s%s", decision.why, *reason ? " " : "", reason);
	free(TAKE(decision.why));

	char *message = text_for_terminal(text.data);
	denial_report(connection->sandbox, &connection->orig_dst,
		      &(struct gateway_denial){
			      .op = op ?: "connect",
			      .target = target,
			      .host = connection->name,
			      .port = connection->port,
			      .message = message,
			      .decision = decision,
		      });
	return message;
}

struct web_refusal authorize(const struct connection *connection, const struct web_request *request)
{
	if (!connection->sandbox->layers.count)
		return (struct web_refusal){
			.message = report_refusal(connection, NULL, NULL,
						  "the sandbox has no policy yet"),
		};
	const struct host_query query = query_of(connection);
	const char *op = request ? "http" : NULL;
	const struct request_decision enforced = request_evaluate(&query, request, false);

	if (enforced.why)
		return (struct web_refusal){ report(connection, op, request, enforced),
					     enforced.culprit };
	const struct request_decision audited = request_evaluate(&query, request, true);

	if (audited.why)
		free(report(connection, op, request, audited));
	return (struct web_refusal){ 0 };
}

char *report_refusal(const struct connection *connection, const char *op,
		     const struct web_request *request, const char *why, ...)
{
	va_list arguments;

	va_start(arguments, why);
	const struct request_decision decision = { .why = xvasprintf(why, arguments) };
	va_end(arguments);
	return report(connection, op, request, decision);
}
