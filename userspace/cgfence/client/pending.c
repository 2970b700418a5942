#include "cgfence/client/pending.h"

#include <string.h>

#include "base/text.h"
#include "cgfence/view/output.h"

#define MOST_DENIALS 100
#define MOST_PENDING 1000

static char *key_of(const char *sandbox_id, const struct access *access)
{
	return xasprintf("%s %s %s", sandbox_id, access->kind, access->target);
}

static void pending_done(struct pending *item)
{
	free(item->sandbox_id);
	free(item->sandbox);
	access_done(&item->access);
	json_decref(item->request);
	free(item->reason);
}

static void drop(struct pending_list *list, size_t at)
{
	pending_done(&list->items[at]);
	memmove(&list->items[at], &list->items[at + 1],
		(--list->count - at) * sizeof(*list->items));
	list->turn += at == 0;
}

/* A NULL `access` matches any. */
static bool matches(const struct pending *item, const char *sandbox_id, const struct access *access)
{
	return text_equal(item->sandbox_id, sandbox_id) &&
	       (!access || access_equal(&item->access, access));
}

static void drop_matching(struct pending_list *list, const char *sandbox_id,
			  const struct access *access, const json_t *request)
{
	for (size_t at = list->count; at-- > 0;)
		if (matches(&list->items[at], sandbox_id, access) ||
		    (matches(&list->items[at], sandbox_id, NULL) &&
		     json_equal(list->items[at].request, request)))
			drop(list, at);
}

/* Should a restriction keep one of them closed, its next denial brings it back. */
static void drop_denials_beneath(struct pending_list *list, const char *sandbox_id,
				 const struct access *granted)
{
	for (size_t at = list->count; at-- > 0;) {
		const struct pending *item = &list->items[at];

		if (!item->request && matches(item, sandbox_id, NULL) &&
		    access_covers(granted, &item->access))
			drop(list, at);
	}
}

static void insert(struct pending_list *list, size_t at, const json_t *event, struct access *access)
{
	const json_t *request = json_object_get(event, "request");

	ARRAY_ADD(list);
	memmove(&list->items[at + 1], &list->items[at],
		(list->count - 1 - at) * sizeof(*list->items));
	list->items[at] = (struct pending){
		.sandbox_id = member_bytes(event, "sandbox_id"),
		.sandbox = member_bytes(event, "sandbox"),
		.access = { access->kind, TAKE(access->target) },
		.request = json_deep_copy(request),
		.reason = request ? member_bytes(event, "reason") : NULL,
	};
	list->turn += at == 0;
}

/* Somebody is waiting for the answer to a request, so those come before denials. */
static void add_request(struct pending_list *list, const json_t *event, struct access *access)
{
	size_t at = 0;

	while (at < list->count && list->items[at].request)
		at++;
	if (list->count < MOST_PENDING)
		insert(list, at, event, access);
}

static void add_denial(struct pending_list *list, const json_t *event, const char *sandbox_id,
		       struct access *access)
{
	AUTO_FREE char *key = key_of(sandbox_id, access);

	if (list->count >= MOST_DENIALS || strlist_has(&list->refused, key) ||
	    json_is_true(json_object_get(event, "quiet")) ||
	    !text_equal(json_get_text(event, "verdict"), "denied"))
		return;
	FOR_EACH(item, list)
		if (matches(item, sandbox_id, access))
			return;
	insert(list, list->count, event, access);
}

void pending_take_event(struct pending_list *list, const json_t *event)
{
	const char *type = json_get_text(event, "type");
	AUTO_FREE char *sandbox_id = member_bytes(event, "sandbox_id");
	AUTO_ACCESS struct access access = { 0 };

	if (text_equal(type, "stop"))
		drop_matching(list, sandbox_id, NULL, NULL);
	if (!access_offered_by(event, &access))
		return;
	if (text_equal(type, "denial"))
		add_denial(list, event, sandbox_id, &access);
	if (text_equal(type, "grant"))
		drop_denials_beneath(list, sandbox_id, &access);
	if (text_equal(type, "grant") || text_equal(type, "request"))
		drop_matching(list, sandbox_id, &access, json_object_get(event, "request"));
	if (text_equal(type, "request") && !json_is_true(json_object_get(event, "refused")))
		add_request(list, event, &access);
}

void pending_drop_first(struct pending_list *list, bool refused)
{
	if (refused)
		strlist_adopt(&list->refused,
			      key_of(list->items->sandbox_id, &list->items->access));
	drop(list, 0);
}

void pending_list_done(struct pending_list *list)
{
	FOR_EACH(item, list)
		pending_done(item);
	free(list->items);
	strlist_done(&list->refused);
}
