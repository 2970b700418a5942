#include "bundle/trial.h"

#include <fcntl.h>
#include <limits.h>
#include <openssl/sha.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

unsigned int trial_lot(const char *machine)
{
	AUTO_FREE char *text = xasprintf("cgfence trial %s", machine);
	uint8_t digest[SHA256_DIGEST_LENGTH] = { 0 };
	uint32_t number = 0;

	SHA256((const uint8_t *)text, strlen(text), digest);
	for (size_t i = 0; i < sizeof(number); i++)
		number = number << 8 | digest[i];
	return number % 100;
}

char *machine_identity(void)
{
	AUTO_BUFFER struct buffer id = { 0 };
	char host[HOST_NAME_MAX + 1] = { 0 };

	file_read(AT_FDCWD, "/etc/machine-id", 256, &id);
	const size_t length = strspn(buffer_text(&id), "0123456789abcdef");
	if (length)
		return xstrndup(buffer_text(&id), length);
	gethostname(host, sizeof(host) - 1);
	return xstrdup(host);
}
