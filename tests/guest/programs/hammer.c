/*
 * Tight loops for races and floods. Each prints "ready", works, and then prints one
 * "INDEX OUTCOME COUNT" line for each outcome that each of its arguments had.
 *
 *   hammer try ACT...       repeats the acts until standard input closes
 *   hammer flood COUNT ACT MIDDLE
 *                           ACT COUNT times; half way, MIDDLE once, and prints "middle"
 *
 * An act is read:PATH (the outcome is the file's first byte), create:PREFIX (a new name each
 * time), swap:PATH:PATH or connect:IPV4:PORT. A failure's outcome is the name of its errno.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ACTS 8
#define ERRORS 256
#define BYTES 256
#define SUCCEEDED 0

struct act {
	const char *verb, *first, *second;
	unsigned long rounds;
	unsigned long outcomes[ERRORS + BYTES];
};

static struct act acts[MAX_ACTS];

static int read_byte(const char *path)
{
	unsigned char byte = '?';
	int fd = open(path, O_RDONLY);
	int result;

	if (fd < 0)
		return errno;
	result = read(fd, &byte, 1) < 0 ? errno : ERRORS + byte;
	close(fd);
	return result;
}

static int create_new(const char *prefix, unsigned long number)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s%lu", prefix, number);
	fd = open(path, O_WRONLY | O_CREAT, 0644);
	if (fd < 0)
		return errno;
	close(fd);
	return SUCCEEDED;
}

static int connect_datagram(const char *host, const char *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = inet_addr(host),
				       .sin_port = htons(strtoul(port, NULL, 10)) };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	int result;

	if (fd < 0)
		return errno;
	result = connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? errno : SUCCEEDED;
	close(fd);
	return result;
}

static int exchange(const char *one, const char *other)
{
	return renameat2(AT_FDCWD, one, AT_FDCWD, other, RENAME_EXCHANGE) < 0 ? errno : SUCCEEDED;
}

static void perform(struct act *act)
{
	int outcome = EINVAL;

	if (!strcmp(act->verb, "read"))
		outcome = read_byte(act->first);
	else if (!strcmp(act->verb, "create"))
		outcome = create_new(act->first, act->rounds);
	else if (!strcmp(act->verb, "swap"))
		outcome = exchange(act->first, act->second);
	else if (!strcmp(act->verb, "connect"))
		outcome = connect_datagram(act->first, act->second);
	act->rounds++;
	act->outcomes[outcome]++;
}

static void repeat_until_told(int count)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	do {
		for (int step = 0; step < 16 * count; step++)
			perform(&acts[step % count]);
	} while (poll(&input, 1, 0) == 0);
}

static void flood(unsigned long rounds)
{
	for (unsigned long round = 0; round < rounds; round++) {
		if (round == rounds / 2) {
			perform(&acts[1]);
			puts("middle");
		}
		perform(&acts[0]);
	}
}

static void report(int index)
{
	for (int outcome = 0; outcome < ERRORS + BYTES; outcome++) {
		unsigned long count = acts[index].outcomes[outcome];

		if (count && outcome >= ERRORS)
			printf("%d %c %lu\n", index, outcome - ERRORS, count);
		else if (count)
			printf("%d %s %lu\n", index, outcome ? strerrorname_np(outcome) : "OK",
			       count);
	}
}

int main(int argc, char **argv)
{
	int flooding = argc == 5 && !strcmp(argv[1], "flood");
	int first = flooding ? 3 : 2;
	int count = argc - first;

	if (count < 1 || count > MAX_ACTS)
		return 2;
	for (int i = 0; i < count; i++) {
		char *text = argv[first + i];

		acts[i].verb = strsep(&text, ":");
		acts[i].first = text ? strsep(&text, ":") : "";
		acts[i].second = text ? text : "";
	}
	setlinebuf(stdout);
	puts("ready");
	if (flooding)
		flood(strtoul(argv[2], NULL, 10));
	else
		repeat_until_told(count);
	for (int i = 0; i < count; i++)
		report(i);
	return 0;
}
