/* GRUB with drop-ins, as on Debian and Ubuntu. No file of the user's is edited. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "cgfence/setup/parts.h"
#include "cgfence/setup/system_tool.h"
#include "host/facts.h"

#define DROP_IN_DIR "/etc/default/grub.d"
#define OWN_ENDING "cgfence.cfg"
#define MENU "/boot/grub/grub.cfg"
#define LIST_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-,"

/* It works on the variables, so that a later edit of an lsm= elsewhere still counts. */
#define DROP_IN                                                                                    \
	"# Turns the BPF LSM on. `cgfence setup` wrote this, and its --undo removes it.\n"         \
	"cgfence_add_bpf() {\n"                                                                    \
	"    printf '%%s\\n' \"$1\" | sed -E 's/(^|\\s)\"?lsm=\"?[^[:space:]\"]*/&,bpf/g\n"        \
	"        s/(lsm=\"?(\\S*,)?bpf(,\\S*)?),bpf/\\1/g'\n"                                      \
	"}\n"                                                                                      \
	"case \" $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT\" in\n"                           \
	"*[[:space:]\\\"]lsm=*)\n"                                                                 \
	"    GRUB_CMDLINE_LINUX=$(cgfence_add_bpf \"$GRUB_CMDLINE_LINUX\")\n"                      \
	"    GRUB_CMDLINE_LINUX_DEFAULT=$(cgfence_add_bpf \"$GRUB_CMDLINE_LINUX_DEFAULT\") ;;\n"   \
	"*) GRUB_CMDLINE_LINUX=\"lsm=%s $GRUB_CMDLINE_LINUX\" ;;\n"                                \
	"esac\n"

/* The settings are shell scripts, so only a shell can tell what they come to. */
#define PRINT_LINE                                                                                 \
	"for cgfence_file do . \"$cgfence_file\" >&2; done; "                                      \
	"printf '%s %s' \"$GRUB_CMDLINE_LINUX\" \"$GRUB_CMDLINE_LINUX_DEFAULT\""

struct settings {
	struct strlist others; /* in the order in which GRUB reads them */
	struct strlist own;
};

static void settings_done(struct settings *settings)
{
	strlist_done(&settings->others);
	strlist_done(&settings->own);
}

static void find_settings(const char *root, struct settings *ret)
{
	AUTO_FREE char *pattern = xasprintf("%s{/etc/default/grub," DROP_IN_DIR "/*.cfg}", root);
	AUTO_STRLIST struct strlist paths = { 0 };

	paths_matching(pattern, &paths);
	FOR_EACH(path, &paths) {
		const char *name = basename(*path);
		const bool is_own = text_after(name, "zz") && strstr(name, "-" OWN_ENDING);

		if (host_has("", *path))
			strlist_add(is_own ? &ret->own : &ret->others, *path);
	}
}

static bool is_present(const char *root)
{
	AUTO_FREE char *update = system_tool_find(root, "update-grub");
	AUTO_FREE char *generator = system_tool_find(root, "grub-mkconfig");
	AUTO_FREE char *script = generator ? host_read("", generator) : NULL;

	if (script && !update)
		return strstr(script, "default/grub.d") && host_has(root, MENU);
	return update && (host_has(root, MENU) || host_has(root, "/etc/default/grub"));
}

static int blame_line_ends(const struct strlist *paths, struct error *error)
{
	AUTO_FREE char *cause = xstrdup(error->text);

	FOR_EACH(path, paths) {
		AUTO_FREE char *text = host_read("", *path);

		if (text && strchr(text, '\r'))
			return fail(error, -EINVAL,
				    "GRUB cannot read %s, which has Windows line ends. Run: "
				    "sed -i 's/\\r$//' %s",
				    *path, *path);
	}
	return fail(error, -EINVAL, "GRUB's settings have an error. Mend that first: %s", cause);
}

static int configured_line(const struct strlist *paths, struct buffer *ret, struct error *error)
{
	AUTO_STRLIST struct strlist words = { 0 };

	strlist_add(&words, "/bin/sh");
	strlist_add(&words, "-ec");
	strlist_add(&words, PRINT_LINE);
	strlist_add(&words, "sh");
	strlist_add_all(&words, paths);
	ARRAY_PUSH(&words, NULL);
	return system_tool_run(words.items, ret, error) < 0 ? blame_line_ends(paths, error) : 0;
}

/* Ubuntu's cloud images have drop-ins that set the variables anew, so this one must come last. */
static char *drop_in_path(const char *root, const struct settings *settings)
{
	char *usual = xasprintf("%s" DROP_IN_DIR "/zz-" OWN_ENDING, root);
	const struct strlist *others = &settings->others;
	const char *last = others->count ? others->items[others->count - 1] : "";

	if (strcmp(last, usual) < 0)
		return usual;
	free(usual);
	return xasprintf("%s-" OWN_ENDING, last);
}

/* Whether the menu has entries for Linux, and none of them turns bpf on. */
static bool menu_lacks_bpf(const char *root)
{
	AUTO_FREE char *menu = host_read(root, MENU);
	bool has_entries = false;

	for (char *rest = menu, *line; (line = strsep(&rest, "\n"));) {
		if (!text_after(line + strspn(line, " \t"), "linux"))
			continue;
		AUTO_FREE char *list = cmdline_get(line, CMDLINE_PLAIN, "lsm");
		if (lsm_has_bpf(list))
			return false;
		has_entries = true;
	}
	return has_entries;
}

static void plan_new_menu(struct setup *setup)
{
	AUTO_FREE char *update = system_tool_find(setup->root, "update-grub");
	AUTO_FREE char *generator = system_tool_find(setup->root, "grub-mkconfig");
	AUTO_FREE char *menu = xasprintf("%s" MENU, setup->root);

	if (update)
		plan_add_command(&setup->boot, (const char *[]){ update, NULL });
	else
		plan_add_command(&setup->boot, (const char *[]){ generator, "-o", menu, NULL });
	strlist_adopt(&setup->boot.outputs, xasprintf("%s{,.new}", menu));
}

/* Replaces or removes a drop-in of an earlier run. What the user made of it is not lost. */
static int plan_drop_in(struct setup *setup, const char *path, const char *text,
			struct error *error)
{
	AUTO_FREE char *before = NULL;
	const int result = plan_read_file(path, &before, error);

	if (before && !text_equal(before, text) &&
	    !text_equal(before, json_get_text(setup->record, "drop_in"))) {
		AUTO_FREE char *copy = xasprintf("%s.saved", path);

		plan_change_file(&setup->boot, copy, NULL, before);
	}
	plan_change_file(&setup->boot, path, before, text);
	return result;
}

static int plan_removal(struct setup *setup, const struct strlist *own, const char *kept,
			struct error *error)
{
	int result = 0;

	FOR_EACH(path, own)
		if (!text_equal(*path, kept))
			result = result ?: plan_drop_in(setup, *path, NULL, error);
	return result;
}

static int plan_addition(struct setup *setup, const struct settings *settings, const char *line,
			 struct error *error)
{
	setup->list = lsm_wanted(setup->root, line, CMDLINE_PLAIN);
	if (!setup->list)
		return fail(error, -ENODATA, UNKNOWN_LSMS);
	if (setup->list[strspn(setup->list, LIST_BYTES)])
		return fail(error, -EINVAL, "`lsm=%s` is not a list of names. Mend that first",
			    setup->list);
	AUTO_FREE char *path = drop_in_path(setup->root, settings);
	AUTO_FREE char *text = xasprintf(DROP_IN, setup->list);
	const int result = plan_removal(setup, &settings->own, path, error)
				   ?: plan_drop_in(setup, path, text, error);

	json_object_set_new(setup->record, "drop_in", json_string(text));
	if (!host_has(setup->root, DROP_IN_DIR))
		json_object_set_new(setup->record, "made_folder", json_string(DROP_IN_DIR));
	return result;
}

static int plan(struct setup *setup, struct error *error)
{
	AUTO(settings_done) struct settings settings = { 0 };
	AUTO_BUFFER struct buffer line = { 0 };

	find_settings(setup->root, &settings);
	if (setup->undo) {
		if (settings.own.count || json_object_get(setup->record, "drop_in"))
			plan_new_menu(setup);
		return plan_removal(setup, &settings.own, NULL, error);
	}
	int result = configured_line(&settings.others, &line, error);
	if (result < 0)
		return result;
	if (lsm_line_gives_bpf(setup->root, buffer_text(&line), CMDLINE_PLAIN))
		setup->list = cmdline_get(buffer_text(&line), CMDLINE_PLAIN, "lsm");
	else
		result = plan_addition(setup, &settings, buffer_text(&line), error);
	if (setup->boot.files.count || (setup->list && menu_lacks_bpf(setup->root)))
		plan_new_menu(setup);
	return result;
}

static int verify(const struct setup *setup, UNUSED const struct backup *backup,
		  struct error *error)
{
	if (menu_lacks_bpf(setup->root))
		return fail(error, -EINVAL,
			    "the new " MENU " has no entry with lsm=%s: a script in /etc/grub.d "
			    "sets the command line by itself. Add it there",
			    setup->list);
	return 0;
}

const struct loader grub_loader = { "grub", is_present, plan, verify };
