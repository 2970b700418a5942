/* daemon_settings_read(), with the job's work done in this process. */
#pragma once

#include "cgfenced/settings/settings.h"
#include "settings/parse.h"
#include "support/scene.h"

#define AUTO_SETTINGS AUTO(daemon_settings_done)

static inline int read_text(const char *text, struct daemon_settings *ret)
{
	json_auto_t *question = NULL;
	json_auto_t *answer = json_object();

	scene_file("cgfenced.yaml", text);
	if (settings_question(scene_path("cgfenced.yaml"), &question, &scene.error) < 0 ||
	    settings_parse(question, answer, &scene.error) < 0)
		return -1;
	return settings_take(answer, ret, &scene.error);
}
