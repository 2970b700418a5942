/* cgfence-authority, a job: {"seed":HEX} is answered with {"certificate":PEM}. */
#include <errno.h>

#include "authority/authority.h"
#include "process/job_main.h"

static int make_certificate(const json_t *input, struct job_output *output, struct error *error)
{
	uint8_t seed[AUTHORITY_SEED_BYTES];

	if (!authority_seed_parse(json_get_text(input, "seed"), seed))
		return fail(error, -EINVAL, "the seed is not %d bytes in hex",
			    AUTHORITY_SEED_BYTES);
	AUTO_FREE char *certificate = authority_certificate(seed);
	if (!certificate)
		return fail(error, -EIO, "OpenSSL could not make a certificate");
	json_object_set_new(output->answer, "certificate", json_string(certificate));
	return 0;
}

int main(UNUSED int argc, char **argv)
{
	return job_serve(HELPER_AUTHORITY, argv, make_certificate);
}
