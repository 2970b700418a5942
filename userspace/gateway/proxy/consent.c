#include "gateway/proxy/consent.h"

#include "base/text.h"
#include "rules/destination.h"

#define SHOWN_URL_BYTES 1024

static struct inquiry inquiry_of(const struct visit *visit)
{
	return (struct inquiry){
		.layers = visit->tenant->layers.items,
		.layer_count = visit->tenant->layers.count,
		.name = visit->name,
		.address = visit->address,
		.port = visit->port,
		.resolved = visit->route != GATEWAY_UNRESOLVED,
		.is_private = visit->route == GATEWAY_PRIVATE,
	};
}

struct scrutiny consent_scrutiny(const struct visit *visit)
{
	const struct inquiry inquiry = inquiry_of(visit);
	struct scrutiny scrutiny = ruling_scrutiny(&inquiry);

	if (!scrutiny.refused && visit->name)
		scrutiny.requests |= vault_covers(&visit->tenant->vault, visit->name, visit->port);
	return scrutiny;
}

static char *target_of(const struct visit *visit, const struct web_request *request)
{
	if (request)
		return xasprintf("%s %.*s", request->method, SHOWN_URL_BYTES, request->url);
	if (visit->name)
		return xasprintf("%s:%u", visit->name, visit->port);
	return endpoint_format(visit->address, visit->port);
}

/* Takes over the objection's text, and returns the message. */
static char *report(const struct visit *visit, const char *op, const struct web_request *request,
		    struct objection objection)
{
	const struct gateway_layer *layer = objection.layer;
	const char *reason = objection.rule && objection.rule->reason ? objection.rule->reason : "";
	const bool audited = layer && layer->policy->audit;
	AUTO_FREE char *target = target_of(visit, request);
	AUTO_BUFFER struct buffer text = { 0 };

	buffer_add_text(&text, audited ? "Would block: " : "Blocked: ");
	if (request && objection.culprit)
		buffer_printf(&text, "pushing %s to %s", objection.culprit, visit->name);
	else if (request)
		buffer_add_text(&text, target);
	else
		buffer_printf(&text, "%s to %s", op ? "a request" : "connecting", target);
	buffer_printf(&text, ", because %s.%s%s", objection.why, *reason ? " " : "", reason);
	free(objection.why);

	char *message = text_for_terminal(text.data);
	visit->tenant->hooks.denied(visit->tenant->context, visit->peer,
				    &(struct gateway_denial){
					    .op = op ?: "connect",
					    .target = target,
					    .host = visit->name,
					    .port = visit->port,
					    .message = message,
					    .layer = layer,
					    .rule = objection.rule,
					    .audited = audited,
					    .grantable = objection.grantable,
				    });
	return message;
}

struct web_refusal consent_ask(const struct visit *visit, const struct web_request *request)
{
	if (!visit->tenant->layers.count)
		return (struct web_refusal){
			.message =
				consent_object(visit, NULL, NULL, "the sandbox has no policy yet"),
		};
	const struct inquiry inquiry = inquiry_of(visit);
	const char *op = request ? "http" : NULL;
	const struct objection enforced = ruling_objection(&inquiry, request, false);

	if (enforced.why)
		return (struct web_refusal){ report(visit, op, request, enforced),
					     enforced.culprit };
	const struct objection audited = ruling_objection(&inquiry, request, true);

	if (audited.why)
		free(report(visit, op, request, audited));
	return (struct web_refusal){ 0 };
}

char *consent_object(const struct visit *visit, const char *op, const struct web_request *request,
		     const char *why, ...)
{
	va_list arguments;

	va_start(arguments, why);
	const struct objection objection = { .why = xvasprintf(why, arguments) };
	va_end(arguments);
	return report(visit, op, request, objection);
}
