#include "sink/record.h"

#include <string.h>
#include <time.h>

#include "base/text.h"
#include "sink/ocsf.h"

static void render(struct record *record, bool as_ocsf)
{
	json_auto_t *shown = as_ocsf ? ocsf_from_event(record->event) : json_incref(record->event);

	free(record->text);
	record->text = json_to_line(shown);
	record->text[strlen(record->text) - 1] = '\0';
}

bool record_from_line(const char *line, size_t length, bool as_ocsf, struct record *ret)
{
	json_auto_t *event = json_loadb(line, length, 0, NULL);

	if (!json_get_text(event, "type") || !json_get_text(event, "time"))
		return false;
	*ret = (struct record){ event, xstrndup(line, length), event_microseconds(event) };
	event = NULL;
	if (as_ocsf)
		render(ret, true);
	return true;
}

static bool is_essential(const char *name)
{
	static const char *const names[] = { "v",    "seq",     "time",  "type", "host",   "prev",
					     "hash", "verdict", "count", "op",   "omitted" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

bool record_shorten(struct record *record, bool as_ocsf)
{
	const char *name, *largest = NULL;
	const json_t *value;
	size_t most = 0;

	json_object_foreach(record->event, name, value) {
		const size_t size = json_dumpb(value, NULL, 0, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

		if (size > most && !is_essential(name)) {
			most = size;
			largest = name;
		}
	}
	if (!largest)
		return false;
	if (!json_object_get(record->event, "omitted"))
		json_object_set_new(record->event, "omitted", json_array());
	json_array_append_new(json_object_get(record->event, "omitted"), json_string(largest));
	json_object_del(record->event, largest);
	render(record, as_ocsf);
	return true;
}

struct record record_stub(const struct record *record, bool as_ocsf)
{
	struct record stub = { json_deep_copy(record->event), NULL, (int64_t)time(NULL) * 1000000 };

	/* Where the hash is a document's id, the stub must not take the record's place. */
	json_object_del(stub.event, "hash");
	while (record_shorten(&stub, as_ocsf))
		continue;
	render(&stub, as_ocsf);
	return stub;
}

void record_done(struct record *record)
{
	json_decref(record->event);
	free(record->text);
	*record = (struct record){ 0 };
}

enum severity event_severity(const json_t *event)
{
	const char *type = json_get_text(event, "type");

	if (json_is_false(json_object_get(event, "healthy")) ||
	    json_is_false(json_object_get(event, "enforcing")))
		return SEVERITY_ERROR;
	if (text_equal(type, "lost") || text_equal(json_get_text(event, "verdict"), "denied"))
		return SEVERITY_WARNING;
	return text_equal(type, "denial") || text_equal(type, "grant") ||
			       text_equal(type, "request")
		       ? SEVERITY_NOTICE
		       : SEVERITY_INFO;
}

int64_t event_microseconds(const json_t *event)
{
	struct tm parts = { 0 };
	const char *fraction = strptime(json_get_text(event, "time"), "%Y-%m-%dT%H:%M:%S.", &parts);

	return fraction ? timegm(&parts) * 1000000 + strtol(fraction, NULL, 10) % 1000000 : 0;
}
