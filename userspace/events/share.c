#include "events/share.h"

#include <sys/param.h>

#include "util/text.h"

#define SHORT_LIST_BYTES 1024
#define MINUTE_NS 60000000000ULL
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)
#define KINDS_LAST_NS (10 * MINUTE_NS)

/* Parts of the whole log. */
#define OPEN_PART (1.0 / 4)
#define RESERVE_PART (1.0 / 16)
#define DAILY_PART (1.0 / 16)

static double bytes_at(const struct log_share *share, off_t log_size, uint64_t now)
{
	const double days = (double)(now - share->counted) / (double)DAY_NS;

	return MAX(share->bytes - days * DAILY_PART * (double)log_size, 0);
}

enum share_level share_level(const struct log_share *share, off_t log_size, uint64_t now)
{
	const double part = bytes_at(share, log_size, now) / (double)log_size;

	if (part < OPEN_PART)
		return SHARE_OPEN;
	return part < OPEN_PART + RESERVE_PART ? SHARE_RESERVE : SHARE_SPENT;
}

void share_charge(struct log_share *share, off_t log_size, uint64_t now, size_t bytes)
{
	share->bytes = bytes_at(share, log_size, now) + (double)bytes;
	share->counted = now;
}

static bool is_of_a_new_kind(struct log_share *share, uint64_t now, const json_t *denial)
{
	AUTO_FREE char *kind = xasprintf("%s %s", json_get_text(denial, "op") ?: "",
					 json_get_text(denial, "rule") ?: "");

	if (now >= share->kinds_expire) {
		json_decref(share->kinds);
		share->kinds = json_object();
		share->kinds_expire = now + KINDS_LAST_NS;
	}
	return !json_object_get(share->kinds, kind) &&
	       json_object_set_new(share->kinds, kind, json_true()) == 0;
}

bool share_admits(struct log_share *share, off_t log_size, uint64_t now, json_t *event)
{
	const enum share_level level = share_level(share, log_size, now);
	const char *type = json_get_text(event, "type");

	if (level == SHARE_OPEN)
		return true;
	if (text_equal(type, "denial"))
		return level == SHARE_RESERVE && is_of_a_new_kind(share, now, event);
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

uint64_t share_pause_for_losses(enum share_level level)
{
	return level == SHARE_OPEN ? 0 : level == SHARE_RESERVE ? MINUTE_NS : HOUR_NS;
}

void share_done(struct log_share *share)
{
	json_decref(share->kinds);
	*share = (struct log_share){ 0 };
}
