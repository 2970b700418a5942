/* A sandbox can write git configuration that the next `cgfence run` reads unconfined. */
#include <string.h>

#include "fuzz.h"
#include "policy/gitconfig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	git_config_read(input_as_file(data, size), &config);
	FOR_EACH(setting, &config.settings)
		require(strchr(setting->key, '.') && strlen(setting->value) < size);
	return 0;
}
