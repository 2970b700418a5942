#include "bundle/trial.h"

#include <openssl/sha.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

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
