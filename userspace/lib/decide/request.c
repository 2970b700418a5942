#include "decide/request.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "decide/ports.h"
#include "decide/wording.h"
#include "rules/find_rule.h"

#define SHOWN_LIST_BYTES 400

/* One layer's view of the name. */
struct layer_rules {
	const struct host_layer *layer;
	const struct host_rule *denial;
	const struct rule_source *opening;     /* a rule that allows every request */
	ARRAY(const struct host_rule *) rules; /* that allow the name and limit its requests */
	bool listed, unlimited, too_intricate;
};

/* The checks on a request, in order. */
enum shortfall {
	SHORT_OF_PATH,
	SHORT_OF_METHOD,
	SHORT_OF_PUSH,
	SHORT_OF_MUTATION,
	SHORT_OF_NOTHING,
};

static void layer_rules_done(struct layer_rules *found)
{
	free(found->rules.items);
}

static struct layer_rules layer_rules_find(const struct host_layer *layer,
					   const struct host_matches *matches,
					   const struct host_query *query)
{
	const struct host_decision host =
		host_decide_in(matches, layer, query->port, query->is_private);
	const struct address_rule *address =
		query->address ? find_address_rule(layer->policy, query->address, query->port)
			       : NULL;
	struct layer_rules found = {
		.layer = layer,
		.denial = host.fault == HOST_DENIED ? host.rule : NULL,
		.opening = address && !address->deny ? &address->source : NULL,
		.listed = host.rule != NULL,
		.too_intricate = matches->count > HOST_MATCHES_MAX,
	};

	FOR_EACH(match, matches) {
		const struct host_rule *rule = match->rule;

		if (host.fault || !query->resolved ||
		    !host_match_applies(match, layer, query->port))
			continue;
		if (!host_rule_fits(rule, query->is_private))
			continue;
		if (host_rule_limits_requests(rule))
			ARRAY_PUSH(&found.rules, rule);
		else
			found.opening = &rule->source;
	}
	found.unlimited = layer_allows_unlisted(layer) || found.opening;
	return found;
}

static bool refuses_name(const struct layer_rules *found)
{
	return found->too_intricate || found->denial || (!found->unlimited && !found->rules.count);
}

static struct request_decision refuse_name(const struct layer_rules *found,
					   const struct host_query *query)
{
	const char *title = layer_title(found->layer->kind);

	if (found->too_intricate)
		return (struct request_decision){ .why = host_decision_why(&(struct host_decision){
							  .fault = HOST_TOO_INTRICATE }) };
	if (found->denial)
		return (struct request_decision){ .why = xasprintf("%s denies that host", title),
						  .rule = &found->denial->source,
						  .denies = true };
	if (!query->name)
		return (struct request_decision){ .why = xasprintf(
							  "%s allows that address only by name, "
							  "and the client named no host",
							  title) };
	if (found->listed && query->is_private)
		return (struct request_decision){
			.why = xasprintf("its address is private, which %s does not allow", title)
		};
	if (found->listed)
		return (struct request_decision){ .why = xstrdup(
							  "the client went to an address that it "
							  "was not given for that name") };
	return (struct request_decision){ .why = xasprintf("%s does not allow that host", title),
					  .grantable = true };
}

static bool allows_path(const struct host_rule *rule, const struct url_path *path)
{
	FOR_EACH(pattern, &rule->paths)
		if (url_path_matches(path, *pattern))
			return true;
	return !rule->paths.count;
}

static bool allows_ref(const struct host_rule *rule, const char *ref)
{
	bool is_listed = !rule->limits_push;

	FOR_EACH(pattern, &rule->push) {
		/* In any case, since a server's filesystem may fold it. */
		if (**pattern == '!' && fnmatch(*pattern + 1, ref, FNM_CASEFOLD) == 0)
			return false;
		is_listed |= fnmatch(*pattern, ref, 0) == 0;
	}
	return is_listed;
}

static const char *unlisted_mutation(const struct host_rule *rule,
				     const struct web_request *request)
{
	FOR_EACH(name, request->mutations)
		if (!strlist_has(&rule->mutations, *name))
			return *name;
	return NULL;
}

/* Git's older protocol moves a ref with a plain PUT. Large files are uploaded with one too. */
static bool could_push_by_webdav(const struct web_request *request)
{
	static const char *const harmless[] = { "GET", "HEAD", "POST", "OPTIONS" };

	for (size_t i = 0; i < COUNT_OF(harmless); i++)
		if (text_equal(request->method, harmless[i]))
			return false;
	return !text_equal(request->method, "PUT") ||
	       !(url_path_matches(request->path, "/**/info/lfs/objects/**") ||
		 url_path_matches(request->path, "/**/gitlab-lfs/objects/**"));
}

static enum shortfall shortfall_of(const struct host_rule *rule, const struct web_request *request,
				   const char *ref)
{
	if (!allows_path(rule, request->path))
		return SHORT_OF_PATH;
	if (rule->methods.count && !strlist_has(&rule->methods, request->method))
		return SHORT_OF_METHOD;
	if (ref ? !allows_ref(rule, ref)
		: rule->limits_push && !rule->methods.count && could_push_by_webdav(request))
		return SHORT_OF_PUSH;
	if (rule->limits_mutations && (!request->mutations || unlisted_mutation(rule, request)))
		return SHORT_OF_MUTATION;
	return SHORT_OF_NOTHING;
}

/* What the rules that came nearest allow instead. */
static char *alternatives(const struct layer_rules *found, const struct web_request *request,
			  const char *ref, enum shortfall shortfall)
{
	AUTO_STRLIST struct strlist all = { 0 };
	size_t length = 0;

	FOR_EACH(rule, &found->rules) {
		if (shortfall_of(*rule, request, ref) != shortfall)
			continue;
		FOR_EACH(item, shortfall == SHORT_OF_PATH     ? &(*rule)->paths
			       : shortfall == SHORT_OF_METHOD ? &(*rule)->methods
			       : shortfall == SHORT_OF_PUSH   ? &(*rule)->push
							      : &(*rule)->mutations) {
			const char *shown = length > SHOWN_LIST_BYTES ? "and more" : *item;

			if (strlist_has(&all, shown))
				continue;
			strlist_add(&all, shown);
			length += strlen(shown);
		}
	}
	return strlist_join(&all, ", ");
}

static char *explain(const struct layer_rules *found, const struct web_request *request,
		     const char *ref, enum shortfall shortfall)
{
	AUTO_FREE char *allowed = alternatives(found, request, ref, shortfall);
	const char *title = layer_title(found->layer->kind);

	if (shortfall == SHORT_OF_PATH && request->path->ambiguous)
		return xasprintf("%s limits paths, and servers read this one in different ways",
				 title);
	if (shortfall == SHORT_OF_PATH)
		return xasprintf("%s allows only these paths on that host: %s", title, allowed);
	if (shortfall == SHORT_OF_METHOD)
		return xasprintf("%s allows only these methods there: %s", title, allowed);
	if (shortfall == SHORT_OF_MUTATION && !request->mutations)
		return xasprintf(
			"%s limits GraphQL there, and this is no POST of one query in JSON, or it "
			"is a mutation with a comment, a block string or a fragment",
			title);
	if (shortfall == SHORT_OF_MUTATION)
		return xasprintf("%s allows %s%s", title,
				 *allowed ? "only these mutations there: " : "no mutation there",
				 allowed);
	if (!ref)
		return xasprintf("%s limits pushes there, and that method could move any ref",
				 title);
	if (!*allowed)
		return xasprintf("%s allows no push there", title);
	const char *left_out = strstr(allowed, ", !");
	if (left_out && !strchr(left_out + 1, ','))
		return xasprintf("%s allows pushes to %.*s, but not to %s", title,
				 (int)(left_out - allowed), allowed, left_out + strlen(", !"));
	return xasprintf("%s allows pushes only to %s", title, allowed);
}

static struct request_decision evaluate_request(const struct layer_rules *found,
						const struct web_request *request, const char *ref)
{
	const struct host_rule *nearest = NULL;
	enum shortfall least = SHORT_OF_PATH;

	FOR_EACH(rule, &found->rules) {
		const enum shortfall shortfall = shortfall_of(*rule, request, ref);

		if (shortfall == SHORT_OF_NOTHING)
			return (struct request_decision){ .rule = &(*rule)->source };
		if (!nearest || shortfall > least) {
			nearest = *rule;
			least = shortfall;
		}
	}
	return (struct request_decision){
		.why = explain(found, request, ref, least),
		.rule = nearest ? &nearest->source : NULL,
		.culprit = ref,
	};
}

static struct request_decision evaluate_layer(const struct host_layer *layer,
					      const struct host_matches *matches,
					      const struct host_query *query,
					      const struct web_request *request)
{
	AUTO(layer_rules_done) struct layer_rules found = layer_rules_find(layer, matches, query);
	struct request_decision decision = { 0 };

	if (refuses_name(&found))
		return refuse_name(&found, query);
	if (found.unlimited)
		return (struct request_decision){ .rule = found.opening };
	if (!request) {
		decision.why = xasprintf("%s limits requests to that host, and this is not HTTP",
					 layer_title(layer->kind));
	} else if (request->override) {
		decision.why = xasprintf("%s limits requests to that host, and the header %s could "
					 "change this one",
					 layer_title(layer->kind), request->override);
	} else if (request->refs && request->refs->count) {
		for (size_t i = 0; i < request->refs->count && !decision.why; i++)
			decision = evaluate_request(&found, request, request->refs->items[i]);
	} else {
		decision = evaluate_request(&found, request, NULL);
	}
	return decision;
}

struct request_decision request_evaluate(const struct host_query *query,
					 const struct web_request *request, bool auditing)
{
	AUTO_HOST_MATCHES struct host_matches matches =
		host_matches_find(query->layers, query->name);
	struct request_decision none = { 0 };

	FOR_EACH(layer, query->layers) {
		if (layer->policy->audit != auditing)
			continue;
		struct request_decision decision = evaluate_layer(layer, &matches, query, request);

		decision.layer = layer;
		if (decision.why)
			return decision;
		if (!none.rule)
			none = decision;
	}
	return none;
}

struct inspection request_inspection(const struct host_query *query)
{
	AUTO_HOST_MATCHES struct host_matches matches =
		host_matches_find(query->layers, query->name);
	struct inspection inspection = { 0 };

	FOR_EACH(layer, query->layers) {
		AUTO(layer_rules_done)
		struct layer_rules found = layer_rules_find(layer, &matches, query);

		if (refuses_name(&found) && !found.layer->policy->audit)
			return (struct inspection){ .refused = true };
		if (found.unlimited)
			continue;
		FOR_EACH(rule, &found.rules) {
			inspection.requests = true;
			inspection.paths |= (*rule)->paths.count > 0;
			inspection.pushes |= (*rule)->limits_push;
			inspection.mutations |= (*rule)->limits_mutations;
		}
	}
	return inspection;
}

struct request_decision request_explain(const struct host_layers *layers, const char *method,
					const char *name, uint16_t port, const char *raw_path)
{
	const struct host_query query = { layers, name, NULL, port, true, false };
	AUTO_FREE char *without_query = xstrndup(raw_path, strcspn(raw_path, "?#"));
	AUTO(url_path_done) struct url_path path = { 0 };
	const struct strlist none = { 0 };
	const struct web_request request = { .method = method,
					     .path = &path,
					     .mutations =
						     text_equal(method, "POST") ? &none : NULL };

	url_path_read(&path, without_query);
	const struct request_decision enforced = request_evaluate(&query, &request, false);
	if (enforced.why)
		return enforced;
	const struct request_decision audited = request_evaluate(&query, &request, true);
	return audited.why || !enforced.rule ? audited : enforced;
}
