/* Unified kernel images, which hold their command line and so have to be built again. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cgfence/setup/parts.h"
#include "cgfence/setup/system_tool.h"
#include "host/facts.h"

#define IMAGES BOOT_FOLDERS "/EFI/Linux/*.efi"
#define IMAGE_BYTES (1 << 30)
/* In a PE file: where its header's offset is, and from that header, its certificates' size. */
#define PE_HEADER_POINTER 0x3c
#define PE_CERTIFICATES_SIZE 0xac

static void find_images(const char *root, struct strlist *ret)
{
	AUTO_FREE char *pattern = xasprintf("%s" IMAGES, root);

	paths_matching(pattern, ret);
}

bool uki_any(const char *root)
{
	AUTO_STRLIST struct strlist images = { 0 };

	find_images(root, &images);
	return images.count;
}

bool uki_any_has(const char *root, const char *list)
{
	AUTO_STRLIST struct strlist images = { 0 };

	find_images(root, &images);
	FOR_EACH(path, &images) {
		AUTO_BUFFER struct buffer image = { 0 };

		if (file_read(AT_FDCWD, *path, IMAGE_BYTES, &image) == 0 && list &&
		    memmem(image.data, image.length, list, strlen(list)))
			return true;
	}
	return false;
}

static char *first_match(const char *root, const char *patterns)
{
	AUTO_FREE char *full = xasprintf("%s%s", root, patterns);
	AUTO_STRLIST struct strlist paths = { 0 };

	paths_matching(full, &paths);
	return paths.count ? xstrdup(paths.items[0]) : NULL;
}

/* Every kernel, since the next boot may take a newer one than is running. */
static void plan_kernel_install(struct setup *setup, const char *program)
{
	AUTO_FREE char *pattern = xasprintf("%s/lib/modules/*", setup->root);
	AUTO_STRLIST struct strlist folders = { 0 };

	paths_matching(pattern, &folders);
	FOR_EACH(folder, &folders) {
		const char *release = basename(*folder);
		AUTO_FREE char *kernels =
			xasprintf("{/lib/modules/%s/vmlinuz,/boot/vmlinuz-%s}", release, release);
		AUTO_FREE char *initrds = xasprintf("/boot/initrd.img-%s", release);
		AUTO_FREE char *kernel = first_match(setup->root, kernels);
		AUTO_FREE char *initrd = first_match(setup->root, initrds);

		if (kernel)
			plan_add_command(&setup->boot, (const char *[]){ program, "add", release,
									 kernel, initrd, NULL });
	}
}

static bool mkinitcpio_builds_them(const char *root)
{
	AUTO_FREE char *pattern = xasprintf("%s/etc/mkinitcpio.d/*.preset", root);
	AUTO_STRLIST struct strlist presets = { 0 };

	paths_matching(pattern, &presets);
	FOR_EACH(path, &presets) {
		AUTO_FREE char *text = host_read("", *path);

		for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
			if (strstr(line, "_uki=") && line[strspn(line, " \t")] != '#')
				return true;
	}
	return false;
}

void uki_plan_rebuild(struct setup *setup)
{
	AUTO_FREE char *proxmox = system_tool_find(setup->root, "proxmox-boot-tool");
	AUTO_FREE char *mkinitcpio = system_tool_find(setup->root, "mkinitcpio");
	AUTO_FREE char *kernel_install = system_tool_find(setup->root, "kernel-install");

	if (proxmox)
		plan_add_command(&setup->boot, (const char *[]){ proxmox, "refresh", NULL });
	else if (mkinitcpio && mkinitcpio_builds_them(setup->root))
		plan_add_command(&setup->boot, (const char *[]){ mkinitcpio, "-P", NULL });
	else if (kernel_install)
		plan_kernel_install(setup, kernel_install);
	strlist_adopt(&setup->boot.outputs, xasprintf("%s" IMAGES, setup->root));
	if (!setup->boot.commands.count)
		strlist_add(&setup->manual_steps,
			    "Found no boot entry of this system, and no kernel for kernel-install. "
			    "Build yours again from /etc/kernel/cmdline, then reboot.");
}

static uint32_t number_at(const struct buffer *image, size_t offset)
{
	uint32_t number = 0;

	if (offset + sizeof(number) <= image->length)
		memcpy(&number, image->data + offset, sizeof(number));
	return le32toh(number);
}

static bool is_signed(const struct buffer *image)
{
	const size_t header = number_at(image, PE_HEADER_POINTER);

	return text_after(buffer_text(image), "MZ") &&
	       number_at(image, header + PE_CERTIFICATES_SIZE);
}

int uki_check_signatures(const struct backup *backup, struct error *error)
{
	FOR_EACH(saved, &backup->files) {
		AUTO_BUFFER struct buffer image = { 0 };

		if (is_signed(&saved->content) &&
		    file_read(AT_FDCWD, saved->path, IMAGE_BYTES, &image) == 0 &&
		    !is_signed(&image))
			return fail(error, -EINVAL,
				    "%s came out unsigned, so Secure Boot would refuse it. Edit "
				    "lsm= in /etc/kernel/cmdline, then build and sign it yourself",
				    saved->path);
	}
	return 0;
}
