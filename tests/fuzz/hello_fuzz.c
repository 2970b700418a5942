/* A sandbox's first bytes of TLS. */
#include <errno.h>

#include "fuzz.h"
#include "gateway/tls/hello.h"
#include "rules/hosts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static SSL_CTX *context;
	AUTO_BUFFER struct buffer in = { 0 };
	AUTO_FREE char *name = NULL;

	context = context ?: hello_context_new();
	buffer_add(&in, data, size);
	hello_is_asked_again(&in);
	const int used = hello_read(context, &in, &name);

	if (used < 0)
		return 0;
	require((size_t)used <= size && (!name || host_name_is_valid(name)));
	in.length = (size_t)used - 1;
	require(hello_read(context, &in, &name) == -EAGAIN);
	return 0;
}
