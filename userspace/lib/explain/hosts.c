#include "explain/hosts.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "decide/hosts.h"
#include "decide/request.h"
#include "decide/wording.h"
#include "explain/reason.h"
#include "rules/destination.h"

bool is_about_a_name(const char *op, const char *target)
{
	struct destination destination;
	struct error unused;

	if (text_equal(op, "resolve") || text_equal(op, "http"))
		return true;
	return (text_equal(op, "connect") || text_equal(op, "send")) &&
	       destination_parse(target, &destination, &unused) == 0 && destination.name[0];
}

/* Leaves `*port` alone if the text has none. */
static int read_host(const char *text, struct destination *ret, uint16_t *port, struct error *error)
{
	const int result = destination_parse(text, ret, error);

	if (result < 0)
		return result;
	if (!host_name_is_valid(ret->name) ||
	    (ret->names_ports && ret->ports[0].first != ret->ports[0].last))
		return fail(
			error, -EINVAL,
			"\"%.200s\" is not one host name. Ask about a name like api.example.org, "
			"and about an address with `connect`",
			text);
	*port = ret->names_ports ? ret->ports[0].first : *port;
	return 0;
}

static void find_rule(struct decision *ret, const struct rule_source *source, bool denies)
{
	if (!source)
		return;
	ret->rule = xasprintf("%s %s", denies ? "deny" : "allow", source->text);
	ret->origin = xstrdup(source->origin);
}

static bool needs_gateway(const struct host_matches *rules, uint16_t port)
{
	struct resolved ports = { 0 };

	host_open_ports(rules, (struct opening){ .deadline = END_OF_TIME }, &ports);
	for (size_t i = 0; i < LIMIT_PORT_RUNS; i++)
		if (ports.runs[i].port_action == PORT_ACTION_GATEWAY &&
		    ports.runs[i].first <= port && port <= ports.runs[i].last)
			return true;
	return false;
}

static int judge_host(const struct host_layers *layers, const char *op, const char *target,
		      struct decision *ret, struct error *error)
{
	const bool is_lookup = text_equal(op, "resolve");
	struct destination host;
	uint16_t port = PORT_HTTPS;
	const int result = read_host(target, &host, &port, error);

	if (result < 0)
		return result;
	AUTO_HOST_MATCHES struct host_matches rules = host_matches_find(layers, host.name);
	const struct host_decision verdict = host_decide(&rules, is_lookup ? 0 : port, false);
	const bool is_quic =
		!verdict.fault && text_equal(op, "send") && needs_gateway(&rules, port);
	*ret = (struct decision){
		.allowed = !verdict.fault && !is_quic,
		.error = EACCES,
		.answer = host_decide(&rules, 0, false).fault ? "NXDOMAIN" : NULL,
		.target = is_lookup ? xstrdup(host.name) : xasprintf("%s:%u", host.name, port),
		.why = is_quic ? xstrdup("a site allowed by name is reached over TCP only")
			       : host_decision_why(&verdict),
	};
	if (verdict.rule)
		find_rule(ret, &verdict.rule->source, verdict.rule->deny);
	return 0;
}

static int judge_request(const struct host_layers *layers, const char *given, const char *url,
			 struct decision *ret, struct error *error)
{
	const char *secure = text_after(url, "https://");
	const char *rest = secure ?: text_after(url, "http://") ?: url;
	const char *after = rest + strcspn(rest, "/?#");
	AUTO_FREE char *place = xstrndup(rest, (size_t)(after - rest));
	AUTO_FREE char *path = *after == '/' ? xstrndup(after, strcspn(after, "?#")) : xstrdup("/");
	AUTO_FREE char *method = xstrdup(given);
	uint16_t port = secure || rest == url ? PORT_HTTPS : PORT_HTTP;
	struct destination host;

	for (char *next = method; *next; next++)
		*next = (char)toupper((unsigned char)*next);
	if (!http_method_is_valid(method))
		return fail(error, -EINVAL, "\"%.200s\" is not a method. Write: http GET URL",
			    given);
	const int result = read_host(place, &host, &port, error);
	if (result < 0)
		return result;
	const struct request_decision request =
		request_explain(layers, method, host.name, port, path);
	AUTO_HOST_MATCHES struct host_matches rules = host_matches_find(layers, host.name);
	const struct host_decision verdict = host_decide(&rules, port, false);
	*ret = (struct decision){
		.allowed = !request.why,
		.error = EACCES,
		.answer = host_decide(&rules, 0, false).fault ? "NXDOMAIN"
			  : verdict.fault                     ? NULL
							      : "403",
		.target = xasprintf("%s %s", method, url),
		.why = request.why ?: xstrdup("the policy allows it"),
	};
	find_rule(ret, request.rule, verdict.fault == HOST_DENIED);
	return 0;
}

int judge_by_name(const struct policy *policy, const char *op, const char *target, const char *url,
		  struct decision *ret, struct error *error)
{
	struct host_layer layer = policy->is_ceiling ? layer_of_ceiling(policy)
						     : (struct host_layer){ policy, LAYER_OWN };
	const struct host_layers layers = { &layer, 1, 1 };
	const int result = text_equal(op, "http") ? judge_request(&layers, url ? target : "GET",
								  url ?: target, ret, error)
						  : judge_host(&layers, op, target, ret, error);

	if (result == 0 && policy->is_ceiling) {
		AUTO_FREE char *plain = ret->rule;

		ret->rule = xasprintf("%s%s", rule_prefix(policy), plain ?: "network.allow");
	}
	return result;
}
