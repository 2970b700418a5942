/* Has the daemon start at boot, and at once if the kernel is ready. */
#include <string.h>

#include "base/text.h"
#include "cgfence/setup/parts.h"
#include "cgfence/setup/system_tool.h"
#include "host/facts.h"

#define UNIT "cgfenced.service"

/* The first word of systemctl's answer, which also exits non-zero for a plain no. */
static char *ask_systemctl(char *program, char *question)
{
	AUTO_BUFFER struct buffer output = { 0 };
	struct error ignored;

	system_tool_run((char *[]){ program, question, UNIT, NULL }, &output, &ignored);
	return xstrndup(buffer_text(&output), strcspn(buffer_text(&output), "\n"));
}

static void plan_systemctl(struct setup *setup, const char *program, const char *verb)
{
	plan_add_command(&setup->service, (const char *[]){ program, verb, UNIT, NULL });
}

static void plan_start(struct setup *setup, char *program)
{
	if (setup->needs_reboot || !host_has(setup->root, "/run/systemd/system"))
		return;
	AUTO_FREE char *activity = ask_systemctl(program, "is-active");
	if (!text_equal(activity, "active"))
		plan_systemctl(setup, program, "start");
}

void setup_plan_service(struct setup *setup)
{
	AUTO_FREE char *program = system_tool_find(setup->root, "systemctl");
	AUTO_FREE char *state = program ? ask_systemctl(program, "is-enabled") : xstrdup("");

	if (setup->undo) {
		if (text_equal(state, "enabled") && json_object_get(setup->record, "enabled"))
			plan_systemctl(setup, program, "disable");
		return;
	}
	if (text_after(state, "masked")) {
		strlist_add(&setup->notes, UNIT " is masked, so the daemon will not start. Run "
						"`systemctl unmask cgfenced`, then this again.");
		return;
	}
	const bool has_unit = *state && !text_equal(state, "not-found");
	if (!has_unit || !host_has(setup->root, "/run/systemd/system"))
		strlist_add(&setup->notes,
			    machine_is_wsl(setup->root) && has_unit
				    ? "systemd is not running. To have it start the daemon, put "
				      "systemd=true under [boot] in /etc/wsl.conf."
				    : "systemd does not run cgfenced here. Have `cgfenced` started "
				      "as root at each boot.");
	if (!has_unit)
		return;
	if (!text_equal(state, "enabled")) {
		plan_systemctl(setup, program, "enable");
		json_object_set_new(setup->record, "enabled", json_true());
	}
	plan_start(setup, program);
}
