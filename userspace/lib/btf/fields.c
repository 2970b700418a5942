#include "btf/fields.h"

#include <errno.h>
#include <gelf.h>
#include <linux/bpf.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* The layout of .BTF.ext, from the kernel's Documentation/bpf/btf.rst. libbpf keeps it private. */
struct extension_header {
	uint32_t magic_and_version;
	uint32_t length;
	uint32_t functions_at, functions_length;
	uint32_t lines_at, lines_length;
	uint32_t relocations_at, relocations_length;
};

struct section_header {
	uint32_t name;
	uint32_t count;
};

static void close_elf(Elf **elf)
{
	elf_end(*elf);
}

static const Elf_Data *find_section(Elf *elf, const char *wanted)
{
	size_t names;
	GElf_Shdr header;

	if (!elf || elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) &&
		    text_equal(elf_strptr(elf, names, header.sh_name), wanted))
			return elf_getdata(section, NULL);
	return NULL;
}

/* An access such as "0:3:1" gives an index for the pointer, then one for each member or array. */
static struct field follow_access(const struct btf *own, const struct bpf_core_relo *relocation)
{
	const char *access = btf__name_by_offset(own, relocation->access_str_off);
	AUTO_BUFFER struct buffer path = { 0 };
	uint32_t id = relocation->type_id;

	buffer_add_text(&path, type_name(own, type_resolve(own, id)));
	for (const char *step = access; (step = strchr(step, ':')); step++) {
		const struct btf_type *type = type_resolve(own, id);

		if (btf_is_array(type)) {
			id = btf_array(type)->type;
			continue;
		}
		const struct btf_member *member = &btf_members(type)[strtoul(step + 1, NULL, 10)];
		if (member->name_off)
			buffer_printf(&path, ".%s", btf__name_by_offset(own, member->name_off));
		id = member->type;
	}
	return (struct field){ .path = buffer_take(&path), .type = id };
}

static void add_once(struct fields *fields, struct field field)
{
	FOR_EACH(known, fields)
		if (known->section == field.section && text_equal(known->path, field.path)) {
			free(field.path);
			return;
		}
	ARRAY_PUSH(fields, field);
}

static void read_relocations(const struct btf *own, const char *at, const char *end,
			     struct fields *ret)
{
	struct section_header section;
	struct bpf_core_relo relocation;
	uint32_t record_size;

	memcpy(&record_size, at, sizeof(record_size));
	at += sizeof(record_size);
	while (at < end) {
		memcpy(&section, at, sizeof(section));
		at += sizeof(section);
		for (uint32_t i = 0; i < section.count; i++, at += record_size) {
			memcpy(&relocation, at, sizeof(relocation));
			if (relocation.kind > BPF_CORE_FIELD_RSHIFT_U64)
				continue;
			struct field field = follow_access(own, &relocation);
			field.section = btf__name_by_offset(own, section.name);
			add_once(ret, field);
		}
	}
}

int fields_read(const struct buffer *elf_file, const struct btf *own, struct fields *ret)
{
	struct extension_header header;
	const size_t size = elf_file->length;
	/* libelf wants memory that it may write. */
	AUTO_FREE char *image = memcpy(xcalloc(1, size), elf_file->data, size);

	elf_version(EV_CURRENT);
	AUTO(close_elf) Elf *elf = elf_memory(image, size);
	const Elf_Data *extension = find_section(elf, ".BTF.ext");
	if (!extension || extension->d_size < sizeof(header))
		return -ENOEXEC;
	memcpy(&header, extension->d_buf, sizeof(header));
	if (header.length < sizeof(header) || !header.relocations_length)
		return -ENOEXEC;
	const char *start = (const char *)extension->d_buf + header.length + header.relocations_at;
	read_relocations(own, start, start + header.relocations_length, ret);
	return 0;
}

void fields_done(struct fields *fields)
{
	FOR_EACH(field, fields)
		free(field->path);
	free(fields->items);
}
