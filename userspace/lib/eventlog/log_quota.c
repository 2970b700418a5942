#include "eventlog/log_quota.h"

#include <sys/param.h>

#include "base/text.h"

#define SHORT_LIST_BYTES 1024
#define MINUTE_NS 60000000000ULL
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)
#define KINDS_LAST_NS (10 * MINUTE_NS)

/* Parts of the whole log. */
#define OPEN_PART (1.0 / 4)
#define RESERVE_PART (1.0 / 16)
#define DAILY_PART (1.0 / 16)

static double bytes_at(const struct log_quota *log_quota, off_t log_size, uint64_t now)
{
	const double days = (double)(now - log_quota->counted) / (double)DAY_NS;

	return MAX(log_quota->bytes - days * DAILY_PART * (double)log_size, 0);
}

enum log_quota_level log_quota_level(const struct log_quota *log_quota, off_t log_size,
				     uint64_t now)
{
	const double part = bytes_at(log_quota, log_size, now) / (double)log_size;

	if (part < OPEN_PART)
		return LOG_QUOTA_OPEN;
	return part < OPEN_PART + RESERVE_PART ? LOG_QUOTA_RESERVE : LOG_QUOTA_SPENT;
}

void log_quota_charge(struct log_quota *log_quota, off_t log_size, uint64_t now, size_t bytes)
{
	log_quota->bytes = bytes_at(log_quota, log_size, now) + (double)bytes;
	log_quota->counted = now;
}

static bool is_of_a_new_kind(struct log_quota *log_quota, uint64_t now, const json_t *denial)
{
	AUTO_FREE char *kind = xasprintf("%s %s", json_get_text(denial, "op") ?: "",
					 json_get_text(denial, "rule") ?: "");

	if (now >= log_quota->kinds_expire) {
		json_decref(log_quota->kinds);
		log_quota->kinds = json_object();
		log_quota->kinds_expire = now + KINDS_LAST_NS;
	}
	return !json_object_get(log_quota->kinds, kind) &&
	       json_object_set_new(log_quota->kinds, kind, json_true()) == 0;
}

bool log_quota_admits(struct log_quota *log_quota, off_t log_size, uint64_t now, json_t *event)
{
	const enum log_quota_level level = log_quota_level(log_quota, log_size, now);
	const char *type = json_get_text(event, "type");

	if (level == LOG_QUOTA_OPEN)
		return true;
	if (text_equal(type, "denial"))
		return level == LOG_QUOTA_RESERVE && is_of_a_new_kind(log_quota, now, event);
	if (text_equal(type, "unreachable"))
		return false;
	if (text_equal(type, "start")) {
		json_object_del(event, "rules");
		json_object_del(event, "command");
		json_object_set_new(event, "omitted", json_pack("[ss]", "rules", "command"));
	}
	/* Else a sandbox could fill the log through what its children leave. */
	if (json_dumpb(json_object_get(event, "left"), NULL, 0, JSON_COMPACT) > SHORT_LIST_BYTES) {
		json_object_del(event, "left");
		json_object_set_new(event, "left_incomplete", json_true());
		json_object_set_new(event, "omitted", json_pack("[s]", "left"));
	}
	return true;
}

uint64_t log_quota_pause_for_losses(enum log_quota_level level)
{
	return level == LOG_QUOTA_OPEN ? 0 : level == LOG_QUOTA_RESERVE ? MINUTE_NS : HOUR_NS;
}

void log_quota_done(struct log_quota *log_quota)
{
	json_decref(log_quota->kinds);
	*log_quota = (struct log_quota){ 0 };
}
