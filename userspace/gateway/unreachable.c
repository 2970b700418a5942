#include "gateway/unreachable.h"

#include "base/deadline.h"
#include "base/text.h"
#include "gateway/link.h"

#define REPORTS_PER_SECOND 10

void unreachable_report(struct sandbox *sandbox, const struct orig_dst *orig_dst, const char *op,
			const char *target, const char *why)
{
	if (!deadline_left(sandbox->unreached_until)) {
		strlist_done(&sandbox->unreached);
		sandbox->unreached_until = deadline_in(1000);
	}
	if (sandbox->unreached.count == REPORTS_PER_SECOND ||
	    strlist_has(&sandbox->unreached, target))
		return;
	strlist_add(&sandbox->unreached, target);
	AUTO_FREE char *message =
		xasprintf("%s %s failed: %s. " NOT_THE_POLICY,
			  text_equal(op, "resolve") ? "Looking up" : "Connecting to", target, why);

	link_report_unreachable(sandbox, orig_dst,
				json_pack("{ss so so}", "op", op, "target", json_from_bytes(target),
					  "message", json_from_bytes(message)));
}
