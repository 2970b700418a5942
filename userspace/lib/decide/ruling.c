#include "decide/ruling.h"

#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "rules/find_rule.h"
#include "rules/hosts.h"

#define SHOWN_LIST_BYTES 400

/* One layer's view of the name. */
struct standing {
	const struct gateway_layer *layer;
	const struct host_rule *denial;
	const struct rule_source *opening;     /* a rule that allows every request */
	ARRAY(const struct host_rule *) rules; /* that allow the name and limit its requests */
	bool listed, unlimited;
};

/* The checks on a request, in order. */
enum shortfall {
	SHORT_OF_PATH,
	SHORT_OF_METHOD,
	SHORT_OF_PUSH,
	SHORT_OF_NOTHING,
};

static void standing_done(struct standing *standing)
{
	free(standing->rules.items);
}

static struct standing standing_in(const struct gateway_layer *layer, const struct inquiry *inquiry)
{
	const struct address_rule *address =
		inquiry->address ? find_address_rule(layer->policy, inquiry->address, inquiry->port)
				 : NULL;
	const uint64_t now = boot_time_now();
	struct standing standing = {
		.layer = layer,
		.opening = address && !address->deny ? &address->source : NULL,
	};

	FOR_EACH(rule, &layer->policy->hosts) {
		if (!inquiry->name || !host_rule_covers(rule, inquiry->name, inquiry->port, now))
			continue;
		if (rule->deny)
			standing.denial = rule;
		else
			standing.listed = true;
		if (rule->deny || !inquiry->resolved ||
		    (inquiry->is_private && !rule->may_be_private))
			continue;
		if (host_rule_limits_requests(rule))
			ARRAY_PUSH(&standing.rules, rule);
		else
			standing.opening = &rule->source;
	}
	standing.unlimited = layer->unlisted_allowed || standing.opening;
	return standing;
}

static bool refuses_name(const struct standing *standing)
{
	return standing->denial || (!standing->unlimited && !standing->rules.count);
}

static struct objection object_to_name(const struct standing *standing,
				       const struct inquiry *inquiry)
{
	const char *title = standing->layer->title;

	if (standing->denial)
		return (struct objection){ .why = xasprintf("%s denies that host", title),
					   .rule = &standing->denial->source };
	if (!inquiry->name)
		return (struct objection){ .why = xasprintf("%s allows that address only by name, "
							    "and the client named no host",
							    title) };
	if (standing->listed && inquiry->is_private)
		return (struct objection){
			.why = xasprintf("its address is private, which %s does not allow", title)
		};
	if (standing->listed)
		return (struct objection){ .why = xstrdup("the client went to an address that it "
							  "was not given for that name") };
	return (struct objection){ .why = xasprintf("%s does not allow that host", title),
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
	FOR_EACH(pattern, &rule->push)
		if (fnmatch(*pattern, ref, 0) == 0)
			return true;
	return !rule->limits_push;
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
	return SHORT_OF_NOTHING;
}

/* What the rules that came nearest allow instead. */
static char *alternatives(const struct standing *standing, const struct web_request *request,
			  const char *ref, enum shortfall shortfall)
{
	AUTO_STRLIST struct strlist all = { 0 };
	size_t length = 0;

	FOR_EACH(rule, &standing->rules) {
		if (shortfall_of(*rule, request, ref) != shortfall)
			continue;
		FOR_EACH(item, shortfall == SHORT_OF_PATH     ? &(*rule)->paths
			       : shortfall == SHORT_OF_METHOD ? &(*rule)->methods
							      : &(*rule)->push) {
			const char *shown = length > SHOWN_LIST_BYTES ? "and more" : *item;

			if (strlist_has(&all, shown))
				continue;
			strlist_add(&all, shown);
			length += strlen(shown);
		}
	}
	return strlist_join(&all, ", ");
}

static char *explain(const struct standing *standing, const struct web_request *request,
		     const char *ref, enum shortfall shortfall)
{
	AUTO_FREE char *allowed = alternatives(standing, request, ref, shortfall);
	const char *title = standing->layer->title;

	if (shortfall == SHORT_OF_PATH && request->path->ambiguous)
		return xasprintf("%s limits paths, and servers read this one in different ways",
				 title);
	if (shortfall == SHORT_OF_PATH)
		return xasprintf("%s allows only these paths on that host: %s", title, allowed);
	if (shortfall == SHORT_OF_METHOD)
		return xasprintf("%s allows only these methods there: %s", title, allowed);
	if (!ref)
		return xasprintf("%s limits pushes there, and that method could move any ref",
				 title);
	if (!*allowed)
		return xasprintf("%s allows no push there", title);
	return xasprintf("%s allows pushes only to %s", title, allowed);
}

static struct objection object_to_act(const struct standing *standing,
				      const struct web_request *request, const char *ref)
{
	const struct host_rule *nearest = NULL;
	enum shortfall least = SHORT_OF_PATH;

	FOR_EACH(rule, &standing->rules) {
		const enum shortfall shortfall = shortfall_of(*rule, request, ref);

		if (shortfall == SHORT_OF_NOTHING)
			return (struct objection){ .rule = &(*rule)->source };
		if (!nearest || shortfall > least) {
			nearest = *rule;
			least = shortfall;
		}
	}
	return (struct objection){
		.why = explain(standing, request, ref, least),
		.rule = nearest ? &nearest->source : NULL,
		.culprit = ref,
	};
}

static struct objection objection_of(const struct gateway_layer *layer,
				     const struct inquiry *inquiry,
				     const struct web_request *request)
{
	AUTO(standing_done) struct standing standing = standing_in(layer, inquiry);
	struct objection objection = { 0 };

	if (refuses_name(&standing))
		return object_to_name(&standing, inquiry);
	if (standing.unlimited)
		return (struct objection){ .rule = standing.opening };
	if (!request) {
		objection.why = xasprintf("%s limits requests to that host, and this is not HTTP",
					  layer->title);
	} else if (request->override) {
		objection.why =
			xasprintf("%s limits requests to that host, and the header %s could "
				  "change this one",
				  layer->title, request->override);
	} else if (request->refs && request->refs->count) {
		for (size_t i = 0; i < request->refs->count && !objection.why; i++)
			objection = object_to_act(&standing, request, request->refs->items[i]);
	} else {
		objection = object_to_act(&standing, request, NULL);
	}
	return objection;
}

struct objection ruling_objection(const struct inquiry *inquiry, const struct web_request *request,
				  bool auditing)
{
	struct objection none = { 0 };

	for (size_t i = 0; i < inquiry->layer_count; i++) {
		const struct gateway_layer *layer = &inquiry->layers[i];

		if (layer->policy->audit != auditing)
			continue;
		struct objection objection = objection_of(layer, inquiry, request);

		objection.layer = layer;
		if (objection.why)
			return objection;
		if (!none.rule)
			none = objection;
	}
	return none;
}

struct scrutiny ruling_scrutiny(const struct inquiry *inquiry)
{
	struct scrutiny scrutiny = { 0 };

	for (size_t i = 0; i < inquiry->layer_count; i++) {
		AUTO(standing_done)
		struct standing standing = standing_in(&inquiry->layers[i], inquiry);

		if (refuses_name(&standing) && !standing.layer->policy->audit)
			return (struct scrutiny){ .refused = true };
		if (standing.unlimited)
			continue;
		FOR_EACH(rule, &standing.rules) {
			scrutiny.requests = true;
			scrutiny.paths |= (*rule)->paths.count > 0;
			scrutiny.pushes |= (*rule)->limits_push;
		}
	}
	return scrutiny;
}

struct objection ruling_explain(const struct gateway_layer *layers, size_t count,
				const char *method, const char *name, uint16_t port,
				const char *raw_path)
{
	const struct inquiry inquiry = { layers, count, name, NULL, port, true, false };
	AUTO_FREE char *without_query = xstrndup(raw_path, strcspn(raw_path, "?#"));
	AUTO(url_path_done) struct url_path path = { 0 };
	const struct web_request request = { .method = method, .path = &path };

	url_path_read(&path, without_query);
	const struct objection enforced = ruling_objection(&inquiry, &request, false);
	if (enforced.why)
		return enforced;
	const struct objection audited = ruling_objection(&inquiry, &request, true);
	return audited.why || !enforced.rule ? audited : enforced;
}
