/* A repository brings the .env that `cgfence run` reads unconfined. */
#include <string.h>

#include "cgfence/limits.h"
#include "fuzz.h"
#include "policy/dotenv.h"

/* Every name of odd length has the latest value, so that values can grow. */
static const char *look_up(void *context, const char *name)
{
	return strlen(name) % 2 ? buffer_text(context) : NULL;
}

static void assign(void *context, const char *name, const char *value)
{
	require(*name && !strpbrk(name, "= \n$/*?") && strlen(value) <= LIMIT_ENV_VALUE_BYTES);
	buffer_done(context);
	buffer_add_text(context, value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer latest = { 0 };
	const struct dotenv_reader reader = { look_up, assign, &latest };
	struct error error;

	buffer_add(&text, data, size);
	if (dotenv_parse("file", &text, &reader, &error) < 0)
		require(strncmp(error.text, "file:", strlen("file:")) == 0);
	return 0;
}
