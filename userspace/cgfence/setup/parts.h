/* What the files of this folder share. */
#pragma once

#include "cgfence/setup/lsm.h"
#include "cgfence/setup/setup.h"

/* One way in which a machine gets its kernel command line. */
struct loader {
	const char *name;
	bool (*is_present)(const char *root);
	/* Fills in setup->boot, for setting up or for undoing. */
	int (*plan)(struct setup *setup, struct error *error);
	/* After setting up: whether the next boot really gets bpf. */
	int (*verify)(const struct setup *setup, const struct backup *backup, struct error *error);
};

extern const struct loader grub_loader, grubby_loader, kernel_cmdline_loader;

/* record.c */
#define DEFAULT_PLACE "default"

int setup_record_read(struct setup *setup, struct error *error);
int setup_record_write(const struct setup *setup, struct error *error);
void setup_record_remove(const struct setup *setup);
/*
 * The value that `lsm=` is to have in one place, such as a file; NULL for none. Setting up records
 * the change, and undoing follows the record: for a place that is new since, DEFAULT_PLACE's.
 */
int setup_record_next_value(struct setup *setup, const char *place, const char *text,
			    enum cmdline_syntax syntax, char **ret, struct error *error);

/* uki.c */
bool uki_any(const char *root);
/* Whether one of the unified kernel images has this value of `lsm=`. */
bool uki_any_has(const char *root, const char *list);
void uki_plan_rebuild(struct setup *setup);
int uki_check_signatures(const struct backup *backup, struct error *error);

/* advice.c */
bool machine_is_wsl(const char *root);
/* Whether a tool of the distribution's would overwrite an edit of the boot files. */
bool machine_has_own_tool(const char *root);
/* Fills in setup->manual_steps. */
void setup_advise(struct setup *setup);

/* service.c */
void setup_plan_service(struct setup *setup);

#define BOOT_FOLDERS "{/efi,/boot,/boot/efi}"
#define UNKNOWN_LSMS                                                                               \
	"cannot tell which LSMs are in use. Run `mount -t securityfs securityfs "                  \
	"/sys/kernel/security`, then try again"
