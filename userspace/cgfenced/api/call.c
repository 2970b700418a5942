#include "cgfenced/api/call.h"

#include <errno.h>

#include "base/text.h"

int call_sandbox(struct call *call, struct sandbox **ret)
{
	const char *name = call->request.name;

	if (!call->connection->inside)
		return sandbox_find(call->daemon, call->connection->uid, name ?: "", ret,
				    &call->error);
	*ret = sandbox_by_handle(call->daemon, call->connection->inside);
	if (*ret && (!name || text_equal(name, (*ret)->name) || text_equal(name, (*ret)->id)))
		return 0;
	return fail(&call->error, -ENOENT, "from inside a sandbox, no other can be shown");
}

bool call_may_see(const struct call *call, const struct sandbox *sandbox)
{
	return call->connection->inside ? sandbox->handle == call->connection->inside
					: sandbox_is_visible(sandbox, call->connection->uid);
}
