/* Makes the system calls that tests/guest/harness/probe.py asks for, and reports what came back. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe.h"

enum action {
	CALL,
	CALL_32,
	COPY,
	FORK,
	SPAWN,
	EXECUTE
};

static void receive(void *buffer, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = read(STDIN_FILENO, (char *)buffer + done, length - done);

		if (got <= 0)
			_exit(got < 0);
		done += got;
	}
}

static void answer(const void *buffer, size_t length)
{
	if (write(STDOUT_FILENO, buffer, length) != (ssize_t)length)
		_exit(1);
}

static int64_t call(const struct request *request)
{
	const int64_t *args = request->args;
	long result =
		syscall(request->number, args[0], args[1], args[2], args[3], args[4], args[5]);

	return result == -1 ? -errno : result;
}

static int64_t wait_for(pid_t child)
{
	return waitpid(child, NULL, 0) < 0 ? -errno : child;
}

#ifdef __x86_64__
static int64_t call_32(const struct request *request)
{
	const int64_t *args = request->args;
	int32_t result = (int32_t)request->number;

	/* The sixth argument goes in the frame pointer, which is kept in r12 meanwhile. */
	__asm__ volatile("mov %%rbp, %%r12; mov %k6, %%ebp; int $0x80; mov %%r12, %%rbp"
			 : "+a"(result)
			 : "b"(args[0]), "c"(args[1]), "d"(args[2]), "S"(args[3]), "D"(args[4]),
			   "r"(args[5])
			 : "memory", "r8", "r9", "r10", "r11", "r12");
	return result;
}
#else
/* Only a 32-bit program can make such a call on arm64. A child inherits the descriptors. */
static int64_t call_32(const struct request *request)
{
	const ssize_t length = request->arena_bytes;
	posix_spawn_file_actions_t actions;
	char *argv[] = { "probe-arm32", NULL };
	int64_t result;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0 ||
	    write(ends[1], request, sizeof(*request)) != sizeof(*request) ||
	    write(ends[1], ARENA, length) != length)
		_exit(1);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (posix_spawnp(&child, argv[0], &actions, NULL, argv, environ) || wait_for(child) < 0)
		_exit(1);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (read(ends[0], &result, sizeof(result)) != sizeof(result) ||
	    read(ends[0], ARENA, length) != length)
		_exit(1);
	close(ends[0]);
	return result;
}
#endif

/* The program gets no standard input or output, which carry the requests. */
static int64_t execute(char *path)
{
	posix_spawn_file_actions_t actions;
	char *argv[] = { path, NULL };
	pid_t child;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addclose(&actions, STDIN_FILENO);
	posix_spawn_file_actions_addclose(&actions, STDOUT_FILENO);
	error = posix_spawn(&child, path, &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error ? -error : wait_for(child);
}

static int64_t perform(const struct request *request)
{
	int64_t result;

	switch (request->action) {
	case CALL:
		return call(request);
	case CALL_32:
		return call_32(request);
	case COPY:
		memcpy((void *)request->args[0], (void *)request->args[1], request->args[2]);
		return 0;
	case FORK: /* The child serves requests until it exits; then the parent answers. */
		result = fork();
		return result > 0 ? wait_for((pid_t)result) : result < 0 ? -errno : 0;
	case SPAWN: /* A call of the clone family, whose child only waits to be ended. */
		result = call(request);
		if (result == 0) {
			close(STDOUT_FILENO);
			alarm(300);
			pause();
			_exit(0);
		}
		return result;
	case EXECUTE:
		return execute((char *)request->args[0]);
	default:
		return -EINVAL;
	}
}

int main(void)
{
	if (mmap(ARENA, ARENA_BYTES, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != ARENA)
		return 1;
	signal(SIGPIPE, SIG_IGN);
	for (;;) {
		struct request request;
		int64_t result;

		receive(&request, sizeof(request));
		if (request.arena_bytes < 0 || request.arena_bytes > ARENA_BYTES)
			return 1;
		receive(ARENA, request.arena_bytes);
		result = perform(&request);
		answer(&result, sizeof(result));
		answer(ARENA, request.arena_bytes);
	}
}
