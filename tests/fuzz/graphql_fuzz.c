/* A sandbox chooses the body whose mutations the gateway lists. */
#include "base/json.h"
#include "fuzz.h"
#include "gateway/http/graphql.h"
#include "rules/hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_auto_t *json = json_pack("{ss%}", "query", (const char *)data, size);
	AUTO_FREE char *line = json ? json_to_line(json) : NULL;
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_BUFFER struct buffer body = { 0 };

	buffer_add_text(&body, line ?: "");
	if (graphql_find_mutations(&body, &names))
		FOR_EACH(name, &names)
			require(size > 1024 || mutation_name_is_valid(*name));
	return 0;
}
