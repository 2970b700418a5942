#include "cgfenced/systemd/notify.h"

#include <errno.h>
#include <systemd/sd-daemon.h>

#include "cgfenced/core/process.h"

int service_check_mounts(struct error *error)
{
	AUTO_CLOSE int init = sd_booted() > 0 ? process_open(1) : -1;

	if (init < 0 || process_sees_host(init))
		return 0;
	return fail(error, -EINVAL,
		    "cgfenced has mounts of its own, so it would misjudge paths. Take "
		    "PrivateTmp=, ProtectSystem=, ProtectHome= and the like out of its unit: "
		    "`systemctl cat cgfenced` shows the drop-ins");
}

int service_announce(struct error *error)
{
	const int result = sd_event_set_watchdog(main_loop(), true);

	if (result < 0)
		return fail(error, result, "cannot set up the watchdog: %s", strerror(-result));
	sd_notify(false, "READY=1");
	return 0;
}
