#include "kernel/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/paths.h"
#include "base/text.h"
#include "host/diagnose.h"
#include "kernel/object.h"
#include "process/jobs.h"

#define VERIFIER_LOG LOG_DIR "/verifier.log"
#define LOG_DIR_MODE 0750
#define STATUS_BYTES_MAX (1 << 20)

static struct buffer library_log;

static PRINTF_LIKE(2, 0) int keep_warning(enum libbpf_print_level level, const char *format,
					  va_list arguments)
{
	if (level == LIBBPF_WARN) {
		AUTO_FREE char *text = xvasprintf(format, arguments);

		buffer_add_text(&library_log, text);
	}
	return 0;
}

/* `fd` is for the question "fit", or 0. */
static int ask_preflight(json_t *question, int fd, struct job_result *ret, struct error *error)
{
	const struct job_options options = { HELPER_PREFLIGHT, .input = question, .fd = fd };

	if (job_run(options, ret) == 0)
		return 0;
	/* Without all that, it cannot even change to its own account. */
	if (ret->code == -EIO)
		return fail(
			error, -EIO,
			"%s. Start cgfenced on the host as root, with all of root's capabilities.",
			ret->error.text);
	return fail(error, -EOPNOTSUPP, "%s", ret->error.text);
}

int programs_check_host(struct error *error)
{
	AUTO_JOB_RESULT struct job_result result = { 0 };

	return ask_preflight(json_pack("{s:s}", "op", "host"), 0, &result, error);
}

static int explain_failure(int code, struct error *error)
{
	AUTO_JOB_RESULT struct job_result result = { 0 };
	AUTO_BUFFER struct buffer status = { 0 };
	/* A plain refusal leaves nothing worth keeping. */
	const bool saved = code != -EPERM && library_log.length &&
			   folder_make(LOG_DIR, LOG_DIR_MODE) == 0 &&
			   file_replace(VERIFIER_LOG, buffer_text(&library_log), 0600) == 0;

	buffer_done(&library_log);
	file_read(AT_FDCWD, "/proc/self/status", STATUS_BYTES_MAX, &status);
	json_t *question = json_pack("{s:s,s:i,s:s*,s:o}", "op", "explain", "code", code, "log",
				     saved ? VERIFIER_LOG : NULL, "status",
				     json_from_bytes(buffer_text(&status)));
	ask_preflight(question, 0, &result, error);
	return code;
}

static int fit_to_kernel(struct bpf_object *object, bool is_for_use, struct error *error)
{
	AUTO_JOB_RESULT struct job_result fit = { 0 };
	AUTO_STRLIST struct strlist unused = { 0 };
	AUTO_CLOSE int file = memory_file("");
	struct bpf_program *program;
	size_t size;
	const void *bytes = object_bytes(&size);

	if (file < 0 || fd_write_all(file, bytes, size) < 0)
		return fail_errno(error, "cannot hand the programs to cgfence-preflight");
	if (ask_preflight(json_pack("{s:s}", "op", "fit"), file, &fit, error) < 0)
		return -EOPNOTSUPP;
	if (json_to_strlist(json_object_get(fit.answer, "unused"), &unused) < 0)
		return fail(error, -EBADMSG, "cgfence-preflight gave an answer that is not valid");
	bpf_object__for_each_program(program, object)
		if (strlist_has(&unused, bpf_program__name(program)))
			bpf_program__set_autoload(program, false);
	/* `doctor` reads them from the file, which lasts as long as the pins do. */
	if (is_for_use)
		file_replace(LOST_SHORTCUTS_FILE, json_get_text(fit.answer, "lost") ?: "", 0644);
	return 0;
}

/* Pins are stored state, so they keep the names of format 1. */
static void choose_pin(struct bpf_map *map, const char *folder)
{
	static const struct {
		const char *map, *pin;
	} pins[] = {
		{ "member_cache", "roster" }, { "counter_map", "tallies" },
		{ "socket_tags", "stamps" },  { "listeners", "doors" },
		{ "orig_dsts", "arrivals" },  { "redirects", "detours" },
	};

	for (size_t i = 0; i < COUNT_OF(pins); i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, pins[i].pin);

		if (text_equal(bpf_map__name(map), pins[i].map))
			bpf_map__set_pin_path(map, path);
	}
	AUTO_CLOSE int pinned = bpf_obj_get(bpf_map__pin_path(map) ?: "");
	struct bpf_map_info info = { 0 };
	/* Format 1 has larger hash maps. */
	if (bpf_obj_get_info_by_fd(pinned, &info, &(uint32_t){ sizeof(info) }) == 0)
		bpf_map__set_max_entries(map, MAX(info.max_entries, bpf_map__max_entries(map)));
}

int programs_load(const char *map_folder, struct bpf_object **ret, struct error *error)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "cgfence",
		    .pin_root_path = map_folder);
	size_t size;
	const void *bytes = object_bytes(&size);
	struct bpf_map *map;

	libbpf_set_print(keep_warning);
	AUTO_OBJECT struct bpf_object *object = bpf_object__open_mem(bytes, size, &options);
	if (!object)
		return explain_failure(-errno, error);
	bpf_object__for_each_map(map, object)
		map_folder ? choose_pin(map, map_folder) : (void)bpf_map__set_pin_path(map, NULL);
	RETURN_ON_ERROR(fit_to_kernel(object, map_folder != NULL, error));
	const int result = bpf_object__load(object);
	if (result < 0)
		return explain_failure(result, error);
	buffer_done(&library_log);
	*ret = TAKE(object);
	return 0;
}

static int attach_and_pin(struct bpf_program *program, const char *path)
{
	if (text_after(bpf_program__section_name(program), "cgroup") ||
	    bpf_program__type(program) == BPF_PROG_TYPE_SOCKET_FILTER)
		return bpf_obj_pin(bpf_program__fd(program), path);
	struct bpf_link *link = bpf_program__attach(program);
	if (!link)
		return -errno;
	const int result = bpf_link__pin(link, path);
	bpf_link__destroy(link);
	return result;
}

int programs_attach(struct bpf_object *object, const char *folder, struct error *error)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, bpf_program__name(program));
		const int result =
			bpf_program__autoload(program) ? attach_and_pin(program, path) : 0;

		if (result < 0)
			return explain_failure(result, error);
	}
	return 0;
}

int programs_try_load(bool show_statistics, struct error *error)
{
	AUTO_OBJECT struct bpf_object *object = NULL;
	const int result = programs_load(NULL, &object, error);
	struct bpf_program *program;

	if (result < 0 || !show_statistics)
		return result;
	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info = { 0 };
		uint32_t size = sizeof(info);

		if (bpf_program__autoload(program) &&
		    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
			printf("%s %u\n", bpf_program__name(program), info.verified_insns);
	}
	return 0;
}

void object_close(struct bpf_object **object)
{
	bpf_object__close(*object);
}
