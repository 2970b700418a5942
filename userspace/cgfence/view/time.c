#include "cgfence/view/time.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#define LONGEST_COUNT 1000000000L

static const struct {
	char letter;
	time_t seconds;
} units[] = { { 's', 1 }, { 'm', 60 }, { 'h', 3600 }, { 'd', 86400 }, { 'w', 604800 } };

int duration_parse(const char *text, time_t *ret_seconds)
{
	time_t total = 0;

	do {
		char *end = NULL;
		const long count = strtol(text, &end, 10);
		size_t i = 0;

		while (i < COUNT_OF(units) && units[i].letter != *end)
			i++;
		if (!isdigit((unsigned char)*text) || i == COUNT_OF(units) ||
		    count > LONGEST_COUNT ||
		    __builtin_add_overflow(total, count * units[i].seconds, &total))
			return -EINVAL;
		text = end + 1;
	} while (*text);
	*ret_seconds = total;
	return 0;
}

static const char *parse_time_of_day(const char *text, struct tm *fields, long *nanoseconds)
{
	const char *rest = strptime(text, "%H:%M", fields);

	if (rest && *rest == ':')
		rest = strptime(rest, ":%S", fields);
	if (!rest || *rest != '.')
		return rest;
	for (long worth = 100000000; isdigit((unsigned char)*++rest); worth /= 10)
		*nanoseconds += (*rest - '0') * worth;
	return rest;
}

int moment_parse(const char *text, struct timespec *ret)
{
	struct tm fields = { .tm_isdst = -1 };
	long nanoseconds = 0;
	const char *rest = strptime(text, "%Y-%m-%d", &fields);

	if (rest && (*rest == 'T' || *rest == ' '))
		rest = parse_time_of_day(rest + 1, &fields, &nanoseconds);
	const bool has_zone = rest && *rest;
	if (has_zone)
		rest = strptime(rest, "%z", &fields);
	if (!rest || *rest)
		return -EINVAL;
	const long offset = fields.tm_gmtoff;
	*ret = (struct timespec){ has_zone ? timegm(&fields) - offset : mktime(&fields),
				  nanoseconds };
	return 0;
}

int moment_from_since(const char *text, struct timespec now, char **ret, struct error *error)
{
	struct timespec moment = now;
	struct tm fields;
	time_t seconds = 0;
	char date[64];

	if (duration_parse(text, &seconds) < 0 && moment_parse(text, &moment) < 0)
		return fail(error, -EINVAL,
			    "`%s` is not a time. Use 30s, 10m, 2h, 7d or 2026-12-25T08:30:00Z.",
			    text);
	moment.tv_sec = moment.tv_sec > seconds ? moment.tv_sec - seconds : 0;
	strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&moment.tv_sec, &fields));
	*ret = xasprintf("%s.%06ldZ", date, moment.tv_nsec / 1000);
	return 0;
}

char *moment_for_people(const char *text)
{
	struct timespec moment;
	struct tm fields;
	char date[64];

	if (moment_parse(text, &moment) < 0)
		return xstrdup(text);
	strftime(date, sizeof(date), "%Y-%m-%d %H:%M:%S", localtime_r(&moment.tv_sec, &fields));
	return xstrdup(date);
}

char *moment_age(const char *text, time_t now)
{
	struct timespec moment;
	size_t i = 0;

	if (moment_parse(text, &moment) < 0)
		return xstrdup("?");
	const time_t age = now > moment.tv_sec ? now - moment.tv_sec : 0;
	while (units[i].letter != 'd' && age >= units[i + 1].seconds)
		i++;
	return xasprintf("%lld%c", (long long)(age / units[i].seconds), units[i].letter);
}
