/* A signature is read before anything is known about who sent it. */
#include "ceiling/signature.h"
#include "fuzz.h"

/* It signed the text "signed" for the corpus, and nothing else. */
#define KEY "RWS5iag1TKLn4ezxnBObXxPXPaLDKKfZcYLy40dKvhZWI5wjr3B90MQM"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_STRLIST struct strlist keys = { 0 };
	struct error error;

	strlist_add(&keys, KEY);
	require(signature_verify(&keys, text, "forged", 6, &error) < 0);
	return 0;
}
