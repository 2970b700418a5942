/* cgfence-preflight: says whether this machine can enforce, and with which of the programs. */
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "btf/needs.h"
#include "host/diagnose.h"
#include "process/job_main.h"

#define OBJECT_BYTES_MAX (256 << 20)

static void free_btf(struct btf **btf)
{
	btf__free(*btf);
}

static void free_object(struct bpf_object **object)
{
	bpf_object__close(*object);
}

static int explain(const char *status, int code, const char *log, struct error *error)
{
	host_explain_load_failure("", status, code, log, error);
	return -EOPNOTSUPP;
}

static json_t *list_unused(const struct bpf_object *object)
{
	json_t *names = json_array();
	struct bpf_program *program;

	bpf_object__for_each_program(program, object)
		if (!bpf_program__autoload(program))
			json_array_append_new(names, json_string(bpf_program__name(program)));
	return names;
}

/* The programs come from the daemon, so that they are the very ones that it will load. */
static int fit(json_t *answer, struct error *error)
{
	AUTO_BUFFER struct buffer file = { 0 };
	AUTO_STRLIST struct strlist lost = { 0 };

	if (lseek(HELPER_FIRST_FD, 0, SEEK_SET) < 0 ||
	    fd_read_all(HELPER_FIRST_FD, OBJECT_BYTES_MAX, &file) < 0)
		return fail(error, -EINVAL, "cgfence-preflight was given no programs");
	libbpf_set_print(NULL);
	AUTO(free_object)
	struct bpf_object *object = bpf_object__open_mem(file.data, file.length, NULL);
	if (!object)
		return explain("", errno, NULL, error);
	AUTO(free_btf) struct btf *kernel = btf__load_vmlinux_btf();
	if (!kernel)
		return explain("", errno, NULL, error);
	const int result = needs_check(&file, object, kernel, &lost, error);
	if (result < 0)
		return result;
	json_object_set_new(answer, "unused", list_unused(object));
	FOR_EACH(sentence, &lost)
		fprintf(stderr, "cgfenced: %s\n", *sentence);
	AUTO_FREE char *lines = strlist_join(&lost, "\n");
	json_object_set_new(answer, "lost", json_string(lines));
	return 0;
}

static int work(const json_t *input, struct job_output *output, struct error *error)
{
	const char *op = json_get_text(input, "op");

	if (text_equal(op, "host"))
		return host_check(error);
	if (text_equal(op, "fit"))
		return fit(output->answer, error);
	/* The daemon's status, since this process has no capabilities and is under a filter. */
	return explain(json_get_text(input, "status") ?: "", (int)json_get_integer(input, "code"),
		       json_get_text(input, "log"), error);
}

int main(UNUSED int count, char **arguments)
{
	return job_serve(HELPER_PREFLIGHT, arguments, work);
}
