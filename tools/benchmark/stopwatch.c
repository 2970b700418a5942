/*
 * Repeats one act, and prints the nanoseconds of the clock and of the CPU that a round took on
 * average, or with `median` the clock's for the median round.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define BILLION 1000000000LL

static const char usage[] =
	"usage: stopwatch [median] WARM-UPS ROUNDS (open PATH... | stat PATH... | "
	"fork | connect IPV4 PORT | run COMMAND...)";

struct work {
	char *const *words;
	long count;
	struct sockaddr_in peer;
};

typedef void act_t(const struct work *work, long round);

static void open_and_close(const struct work *work, long round)
{
	const char *path = work->words[round % work->count];

	if (close(open(path, O_RDONLY)) < 0)
		errx(1, "cannot open %s", path);
}

static void ask_status(const struct work *work, long round)
{
	const char *path = work->words[round % work->count];
	struct stat status;

	if (stat(path, &status) < 0)
		err(1, "cannot stat %s", path);
}

static void reap(pid_t child, const char *name)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
		errx(1, "%s failed", name);
}

static void fork_and_reap(const struct work *work, long round)
{
	const pid_t child = fork();

	(void)work, (void)round;
	if (child == 0)
		_exit(0);
	reap(child, "fork");
}

static void connect_and_close(const struct work *work, long round)
{
	const int sock = socket(AF_INET, SOCK_STREAM, 0);

	(void)round;
	if (connect(sock, (const struct sockaddr *)&work->peer, sizeof(work->peer)) < 0)
		err(1, "cannot connect");
	close(sock);
}

static void run_command(const struct work *work, long round)
{
	pid_t child;

	(void)round;
	if (posix_spawnp(&child, work->words[0], NULL, NULL, work->words, environ) != 0)
		errx(1, "cannot start %s", work->words[0]);
	reap(child, work->words[0]);
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * BILLION + now.tv_nsec;
}

static int64_t cpu_time(void)
{
	struct rusage children;

	getrusage(RUSAGE_CHILDREN, &children);
	return read_clock(CLOCK_PROCESS_CPUTIME_ID) +
	       (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * BILLION +
	       (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1000;
}

static act_t *choose(const char *name, struct work *work)
{
	if (!strcmp(name, "fork"))
		return fork_and_reap;
	if (!strcmp(name, "connect") && work->count == 2) {
		work->peer = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons((uint16_t)strtol(work->words[1], NULL, 10)),
			.sin_addr = { inet_addr(work->words[0]) },
		};
		return connect_and_close;
	}
	if (!strcmp(name, "open") && work->count)
		return open_and_close;
	if (!strcmp(name, "stat") && work->count)
		return ask_status;
	if (!strcmp(name, "run") && work->count)
		return run_command;
	errx(2, "%s", usage);
}

static void print_average(act_t *act, const struct work *work, long rounds)
{
	const int64_t cpu = cpu_time(), clock = read_clock(CLOCK_MONOTONIC);

	for (long round = 0; round < rounds; round++)
		act(work, round);
	const int64_t passed = read_clock(CLOCK_MONOTONIC) - clock, used = cpu_time() - cpu;
	printf("%.1f %.1f\n", (double)passed / (double)rounds, (double)used / (double)rounds);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static void print_median(act_t *act, const struct work *work, long rounds)
{
	int64_t *times = calloc((size_t)rounds, sizeof(*times));

	if (!times)
		err(1, "cannot keep %ld times", rounds);
	for (long round = 0; round < rounds; round++) {
		const int64_t start = read_clock(CLOCK_MONOTONIC);

		act(work, round);
		times[round] = read_clock(CLOCK_MONOTONIC) - start;
	}
	qsort(times, (size_t)rounds, sizeof(*times), compare_times);
	printf("%" PRId64 "\n", times[rounds / 2]);
	free(times);
}

int main(int count, char **arguments)
{
	const bool by_median = count > 1 && !strcmp(arguments[1], "median");

	count -= by_median;
	arguments += by_median;
	const long rounds = count < 4 ? 0 : strtol(arguments[2], NULL, 10);

	if (rounds < 1)
		errx(2, "%s", usage);
	struct work work = { .words = arguments + 4, .count = count - 4 };
	act_t *const act = choose(arguments[3], &work);

	for (long round = strtol(arguments[1], NULL, 10); round > 0; round--)
		act(&work, round);
	(by_median ? print_median : print_average)(act, &work, rounds);
	return 0;
}
