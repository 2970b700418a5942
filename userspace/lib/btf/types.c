#include "btf/types.h"

#include <string.h>

#include "base/text.h"

#define FLAVOUR_MARK "___"

struct kernel_types kernel_types_index(const struct btf *btf)
{
	struct kernel_types types = { .btf = btf };
	const uint32_t count = btf__type_cnt(btf);

	for (uint32_t id = 1; id < count; id++)
		if (btf_is_composite(btf__type_by_id(btf, id)))
			ARRAY_PUSH(&types.records, id);
	return types;
}

void kernel_types_done(struct kernel_types *types)
{
	free(types->records.items);
}

const struct btf_type *type_resolve(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	while (btf_is_mod(type) || btf_is_typedef(type))
		type = btf__type_by_id(btf, type->type);
	return type;
}

const char *type_name(const struct btf *btf, const struct btf_type *type)
{
	return btf__name_by_offset(btf, type->name_off);
}

char *field_plain_path(const struct field *field)
{
	const char *members = strchrnul(field->path, '.');
	const char *flavour = strstr(field->path, FLAVOUR_MARK);
	const char *end = flavour && flavour < members ? flavour : members;

	return xasprintf("%.*s%s", (int)(end - field->path), field->path, members);
}

static bool is_number(const struct btf_type *type)
{
	return btf_is_int(type) || btf_is_any_enum(type);
}

static const struct btf_type *element_of(const struct btf *btf, const struct btf_type *type)
{
	while (btf_is_array(type))
		type = type_resolve(btf, btf_array(type)->type);
	return type;
}

/* Also looks into members without a name, as C does. */
static const struct btf_type *find_member(const struct btf *btf, const struct btf_type *record,
					  const char *wanted)
{
	for (uint16_t i = 0; btf_is_composite(record) && i < btf_vlen(record); i++) {
		const struct btf_member *member = &btf_members(record)[i];
		const char *name = btf__name_by_offset(btf, member->name_off);
		const struct btf_type *type = type_resolve(btf, member->type);

		if (text_equal(name, wanted))
			return type;
		const struct btf_type *inner = *name ? NULL : find_member(btf, type, wanted);
		if (inner)
			return inner;
	}
	return NULL;
}

static const struct btf_type *follow_members(const struct btf *btf, const struct btf_type *type,
					     const char *members)
{
	AUTO_FREE char *copy = xstrdup(members);
	char *rest = copy;

	for (const char *name; type && (name = strsep(&rest, "."));)
		type = find_member(btf, element_of(btf, type), name);
	return type;
}

/* A narrower number would be read together with its neighbour. */
static bool holds_as_much(const struct btf_type *theirs, const struct btf_type *ours)
{
	if (btf_is_int(ours))
		return btf_is_int(theirs) && theirs->size >= ours->size;
	if (btf_is_composite(ours))
		return btf_is_composite(theirs);
	return btf_kind(theirs) == btf_kind(ours);
}

bool types_have_field(const struct kernel_types *kernel, const struct btf *own,
		      const struct field *field)
{
	AUTO_FREE char *path = field_plain_path(field);
	const struct btf_type *ours = element_of(own, type_resolve(own, field->type));
	char *members = path;
	const char *record_name = strsep(&members, ".");

	/* Several structs may bear one name. */
	FOR_EACH(id, &kernel->records) {
		const struct btf_type *record = btf__type_by_id(kernel->btf, *id);

		if (!text_equal(type_name(kernel->btf, record), record_name))
			continue;
		const struct btf_type *theirs = follow_members(kernel->btf, record, members ?: "");
		if (theirs && holds_as_much(element_of(kernel->btf, theirs), ours))
			return true;
	}
	return false;
}

/* The prototype that a function has, or that a variable or typedef points to. */
static const struct btf_type *find_prototype(const struct btf *btf, const char *prefix,
					     const char *stem, uint32_t kind)
{
	AUTO_FREE char *name = xasprintf("%s%s", prefix, stem);
	const int id = btf__find_by_name_kind(btf, name, kind);

	if (id < 0)
		return NULL;
	const struct btf_type *type = type_resolve(btf, btf__type_by_id(btf, (uint32_t)id)->type);
	if (btf_is_ptr(type))
		type = type_resolve(btf, type->type);
	return btf_is_func_proto(type) ? type : NULL;
}

const struct btf_type *types_find_hook(const struct btf *kernel, const char *section)
{
	const char *hook = text_after(section, "lsm/");
	const char *tracepoint = text_after(section, "tp_btf/");

	if (hook)
		return find_prototype(kernel, "bpf_lsm_", hook, BTF_KIND_FUNC);
	return tracepoint ? find_prototype(kernel, "btf_trace_", tracepoint, BTF_KIND_TYPEDEF)
			  : NULL;
}

/* A program that declares `void *` does not look at what is there. */
static bool is_same_argument(const struct btf *kernel, uint32_t their_id, const struct btf *own,
			     uint32_t our_id)
{
	const struct btf_type *theirs = type_resolve(kernel, their_id);
	const struct btf_type *ours = type_resolve(own, our_id);

	if (is_number(ours))
		return is_number(theirs) && theirs->size == ours->size;
	if (!btf_is_ptr(ours) || !btf_is_ptr(theirs))
		return false;
	ours = type_resolve(own, ours->type);
	theirs = type_resolve(kernel, theirs->type);
	return btf_is_void(ours) || text_equal(type_name(own, ours), type_name(kernel, theirs));
}

char *types_compare_hook(const struct btf *kernel, const char *section, const struct btf *own,
			 const char *program)
{
	const struct btf_type *theirs = types_find_hook(kernel, section);
	const struct btf_type *ours = find_prototype(own, "signature_of_", program, BTF_KIND_VAR);

	if (!theirs)
		return xstrdup("is missing");
	if (!ours)
		return xasprintf("cannot be compared with %s, which has no signature", program);
	if (ours->type && !is_same_argument(kernel, theirs->type, own, ours->type))
		return xstrdup("returns no verdict");

	/* A signature starts with the program's context, a tracepoint with data of its own. */
	const int skipped = text_after(section, "tp_btf/") ? 1 : 0;
	const struct btf_param *given = btf_params(theirs) + skipped;
	const struct btf_param *expected = btf_params(ours) + 1;
	const int count = btf_vlen(ours) - 1;

	if (btf_vlen(theirs) - skipped < count)
		return xasprintf("has its return value where argument %d was",
				 btf_vlen(theirs) - skipped + 1);
	for (int i = 0; i < count; i++)
		if (!is_same_argument(kernel, given[i].type, own, expected[i].type))
			return xasprintf("has another type of argument %d", i + 1);
	return NULL;
}
