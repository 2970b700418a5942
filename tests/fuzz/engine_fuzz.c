/* Whatever a request to the engine says, what the filter would pass on asks for no privilege. */
#include <string.h>

#include "base/text.h"
#include "engine/routes.h"
#include "engine/spec.h"
#include "fuzz.h"

static void require_lacks(json_t *object, const char *names)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		require(!names_find(names, key));
}

static void check_spec(json_t *spec)
{
	json_t *host = json_object_get(spec, "HostConfig"), *each;
	size_t i;

	require_lacks(host, "Privileged CapAdd Devices DeviceCgroupRules DeviceRequests PidMode "
			    "UTSMode UsernsMode Runtime CgroupParent VolumesFrom Binds Sysctls "
			    "MaskedPaths ReadonlyPaths RestartPolicy VolumeDriver");
	require(strcasecmp(json_get_text(host, "IpcMode") ?: "", "host") != 0);
	json_array_foreach(json_object_get(host, "SecurityOpt"), i, each)
		require(!strcasestr(json_string_value(each), "unconfined"));
	json_array_foreach(json_object_get(host, "Mounts"), i, each) {
		const char *source = json_get_text(each, "Source") ?: "";

		require_lacks(json_object_get(each, "VolumeOptions"), "DriverConfig Subpath");
		require(text_equal(json_get_text(each, "Type"), "bind") == (*source == '/'));
		require(!strpbrk(source, ",:"));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(engine_session_done) struct session session = { 0 };
	json_auto_t *spec = NULL;
	handler *handle = NULL;

	buffer_add(&session.input, data, size);
	http_message_init(&session.request, HTTP_REQUEST);
	if (http_message_read_head(&session.request, &session.input) < 0 ||
	    engine_route_find(&session, &handle) < 0)
		return 0;
	AUTO_FREE char *query = query_format(&session.query);
	require(handle && !strpbrk(query, " \r\n#"));
	require(!query_get(&session.query, "remote") && !query_get(&session.query, "cgroupparent"));
	require(!session.subject ||
		(!strpbrk(session.subject, " \r\n?#%") && !strstr(session.subject, "/../")));
	json_auto_t *body = json_loads(buffer_text(&session.input), 0, NULL);
	if (members_take(body, &container_members, &spec, &session.error) == 0 &&
	    spec_check(spec, &session.error) == 0)
		check_spec(spec);
	return 0;
}
