/* cgfence-settings: turns cgfenced.yaml into JSON, so that root parses no YAML. */
#include "process/job_main.h"
#include "settings/parse.h"

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	return settings_parse(input, output->answer, error);
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_SETTINGS, arguments, work);
}
