/* Makes one 32-bit system call for the probe on arm64. It has no C library to link with. */
#include "../probe.h"

enum {
	SYS_EXIT = 1,
	SYS_READ = 3,
	SYS_WRITE = 4,
	SYS_MMAP2 = 192,
	READ_AND_WRITE = 0x3,
	PRIVATE_FIXED_ANONYMOUS = 0x32
};

static long call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r0 __asm__("r0") = a;
	register long r1 __asm__("r1") = b;
	register long r2 __asm__("r2") = c;
	register long r3 __asm__("r3") = d;
	register long r4 __asm__("r4") = e;
	register long r5 __asm__("r5") = f;
	register long r7 __asm__("r7") = number;

	__asm__ volatile("svc 0"
			 : "+r"(r0)
			 : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r7)
			 : "memory");
	return r0;
}

static void transfer(long number, long descriptor, void *buffer, long length)
{
	if (call(number, descriptor, (long)buffer, length, 0, 0, 0) != length)
		call(SYS_EXIT, 1, 0, 0, 0, 0, 0);
}

void _start(void)
{
	struct request request;
	const int64_t *args = request.args;
	int64_t result;

	call(SYS_MMAP2, (long)ARENA, ARENA_BYTES, READ_AND_WRITE, PRIVATE_FIXED_ANONYMOUS, -1, 0);
	transfer(SYS_READ, 0, &request, sizeof(request));
	transfer(SYS_READ, 0, ARENA, request.arena_bytes);
	result = call(request.number, args[0], args[1], args[2], args[3], args[4], args[5]);
	transfer(SYS_WRITE, 1, &result, sizeof(result));
	transfer(SYS_WRITE, 1, ARENA, request.arena_bytes);
	call(SYS_EXIT, 0, 0, 0, 0, 0, 0);
}
