/*
 * The kernel here is made of the programs' own BTF: their structs, and a hook for each signature.
 * Each test then takes something from it.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/text.h"
#include "btf/needs.h"
#include "btf/types.h"
#include "kernel/object.h"

#include "support/testing.h"

static struct bpf_object *object;
static struct buffer elf_file;
static struct btf *kernel;
static struct strlist lost;
static struct error error;

static uint32_t id_of(const char *name, uint32_t kind)
{
	const int id = btf__find_by_name_kind(kernel, name, kind);

	assert_true(id > 0);
	return (uint32_t)id;
}

static struct btf_type *editable(uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(kernel, id);
}

static uint32_t string(const char *text)
{
	return (uint32_t)btf__add_str(kernel, text);
}

static void rename_type(const char *name, uint32_t kind, const char *new_name)
{
	const uint32_t offset = string(new_name);

	editable(id_of(name, kind))->name_off = offset;
}

/* Gives the kernel the hook that the program expects, after `extra` more arguments. */
static void add_hook(const struct bpf_program *program, int extra)
{
	const struct btf *own = bpf_object__btf(object);
	const char *section = bpf_program__section_name(program);
	const char *tracepoint = text_after(section, "tp_btf/");
	AUTO_FREE char *variable = xasprintf("signature_of_%s", bpf_program__name(program));
	AUTO_FREE char *name = tracepoint ? xasprintf("btf_trace_%s", tracepoint)
					  : xasprintf("bpf_lsm_%s", text_after(section, "lsm/"));
	const uint32_t pointer = btf__type_by_id(own, id_of(variable, BTF_KIND_VAR))->type;
	const struct btf_type *signature = type_resolve(own, type_resolve(own, pointer)->type);
	const struct btf_param *arguments = btf_params(signature);
	const int prototype = btf__add_func_proto(kernel, (int)signature->type);

	for (int i = 0; i < extra; i++)
		btf__add_func_param(kernel, "extra", (int)arguments[0].type);
	for (int i = tracepoint ? 0 : 1; i < btf_vlen(signature); i++)
		btf__add_func_param(kernel, "argument", (int)arguments[i].type);
	if (tracepoint)
		btf__add_typedef(kernel, name, btf__add_ptr(kernel, prototype));
	else
		btf__add_func(kernel, name, BTF_FUNC_GLOBAL, prototype);
}

static const struct bpf_program *program_named(const char *name)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(object, name);

	assert_non_null(program);
	return program;
}

/* A flavour becomes a second struct of the plain name, so the kernel has both layouts. */
static void drop_flavours(void)
{
	for (uint32_t id = 1; id < btf__type_cnt(kernel); id++) {
		AUTO_FREE char *name = xstrdup(type_name(kernel, editable(id)));
		char *flavour = strstr(name, "___");

		if (!flavour || !btf_is_struct(editable(id)))
			continue;
		*flavour = '\0';
		const uint32_t offset = string(name);
		editable(id)->name_off = offset;
	}
}

static int make_kernel(void **state __attribute__((unused)))
{
	struct bpf_program *program;
	size_t size;
	uint32_t length;
	const void *bytes = object_bytes(&size);

	buffer_done(&elf_file);
	buffer_add(&elf_file, bytes, size);

	object = bpf_object__open_mem(bytes, size, NULL);
	assert_non_null(object);
	const void *own = btf__raw_data(bpf_object__btf(object), &length);
	kernel = btf__new(own, length);
	drop_flavours();
	bpf_object__for_each_program(program, object)
		if (bpf_program__type(program) == BPF_PROG_TYPE_LSM ||
		    bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
			add_hook(program, 0);
	return 0;
}

static int free_kernel(void **state __attribute__((unused)))
{
	bpf_object__close(object);
	btf__free(kernel);
	strlist_done(&lost);
	lost = (struct strlist){ 0 };
	return 0;
}

static void remove_hook(const char *hook)
{
	AUTO_FREE char *name = xasprintf("bpf_lsm_%s", hook);

	while (btf__find_by_name_kind(kernel, name, BTF_KIND_FUNC) > 0)
		rename_type(name, BTF_KIND_FUNC, "removed");
}

static struct btf_type *prototype_of(const char *function)
{
	return editable(editable(id_of(function, BTF_KIND_FUNC))->type);
}

/* In every struct of that name. With a `type` of 0 the member is removed. */
static void change_member(const char *record, const char *name, uint32_t type)
{
	const uint32_t removed = string("removed");

	for (uint32_t id = 1; id < btf__type_cnt(kernel); id++) {
		struct btf_type *candidate = editable(id);

		if (!btf_is_struct(candidate) || !text_equal(type_name(kernel, candidate), record))
			continue;
		for (int i = 0; i < btf_vlen(candidate); i++) {
			struct btf_member *member = &btf_members(candidate)[i];

			if (!text_equal(btf__name_by_offset(kernel, member->name_off), name))
				continue;
			if (type)
				member->type = type;
			else
				member->name_off = removed;
		}
	}
}

static uint32_t number_of(size_t bytes)
{
	return (uint32_t)btf__add_int(kernel, "number", bytes, 0);
}

static void assert_accepted(size_t lost_shortcuts)
{
	if (needs_check(&elf_file, object, kernel, &lost, &error) < 0)
		fail_msg("%s", error.text);
	assert_int_equal(lost.count, lost_shortcuts);
}

static void assert_refused(const char *cause, const char *promise)
{
	assert_int_equal(needs_check(&elf_file, object, kernel, &lost, &error), -EOPNOTSUPP);
	assert_contains(error.text, cause);
	assert_contains(error.text, promise);
}

static bool is_loaded(const char *program)
{
	return bpf_program__autoload(program_named(program));
}

TEST(a_kernel_with_everything_loses_nothing)
{
	assert_accepted(0);
	assert_true(is_loaded("guard_open") && is_loaded("guard_file_getattr"));
}

TEST(a_missing_hook_is_named)
{
	remove_hook("socket_connect");
	assert_refused("hook socket_connect is missing", "rules on sockets");
}

TEST(a_missing_tracepoint_is_named)
{
	rename_type("btf_trace_cgroup_mkdir", BTF_KIND_TYPEDEF, "removed");
	assert_refused("hook cgroup_mkdir is missing", "every descendant confined");
}

TEST(arguments_that_have_moved_are_refused)
{
	remove_hook("inode_unlink");
	add_hook(program_named("guard_unlink"), 1);
	assert_refused("hook inode_unlink has another type of argument 1", "rules on files");
}

TEST(the_return_value_is_never_taken_for_an_argument)
{
	prototype_of("bpf_lsm_task_alloc")->info--;
	assert_refused("task_alloc has its return value where argument 2 was", "descendant");
}

TEST(a_number_of_another_size_is_refused)
{
	const uint32_t wider = number_of(8);

	btf_params(prototype_of("bpf_lsm_file_ioctl"))[1].type = wider;
	assert_refused("hook file_ioctl has another type of argument 2", "rules on files");
}

TEST(a_hook_that_cannot_refuse_is_refused)
{
	prototype_of("bpf_lsm_task_kill")->type = 0;
	assert_refused("hook task_kill returns no verdict", "outside a sandbox");
}

TEST(an_optional_hook_may_be_missing_only_with_its_feature)
{
	remove_hook("inode_file_getattr");
	assert_accepted(0);
	assert_false(is_loaded("guard_file_getattr"));
	btf__add_struct(kernel, "file_attr", 0);
	assert_refused("hook inode_file_getattr is missing", "rules on files");
}

TEST(the_fields_of_a_missing_feature_are_not_asked_for)
{
	change_member("key", "serial", 0);
	assert_refused("field key.serial", "outside a sandbox");
	remove_hook("key_alloc");
	remove_hook("key_permission");
	assert_accepted(0);
}

TEST(the_variant_that_fits_is_chosen)
{
	remove_hook("inode_setattr");
	add_hook(program_named("guard_setattr_2"), 1);
	assert_accepted(0);
	assert_true(is_loaded("guard_setattr_3"));
	assert_false(is_loaded("guard_setattr_2"));
	remove_hook("inode_setattr");
	add_hook(program_named("guard_setattr_2"), 2);
	assert_refused("hook inode_setattr has another type", "rules on files");
}

TEST(a_missing_field_is_named)
{
	change_member("qstr", "len", 0);
	assert_refused("field dentry.d_name.len is missing", "rules on files");
}

TEST(a_field_may_grow_but_not_shrink)
{
	change_member("super_block", "s_dev", number_of(8));
	assert_accepted(0);
	change_member("super_block", "s_dev", number_of(2));
	assert_refused("field super_block.s_dev", "rules on files");
}

TEST(a_promise_needs_one_of_its_layouts)
{
	change_member("pt_regs", "orig_ax", 0);
	assert_accepted(0);
	change_member("pt_regs", "syscallno", 0);
	assert_refused("neither pt_regs.orig_ax nor pt_regs.syscallno", "outside a sandbox");
}

TEST(lost_shortcuts_are_told_and_refuse_nothing)
{
	change_member("dentry", "d_iname", 0);
	change_member("mount", "mnt_next_for_sb", 0);
	assert_accepted(0);
	change_member("dentry", "d_shortname", 0);
	change_member("mount", "mnt_instance", 0);
	assert_accepted(2);
	assert_contains(lost.items[0], "nor dentry.d_iname, so the short-name shortcut is lost");
	assert_contains(lost.items[1], "nor mount.mnt_instance, so the fresh-mount shortcut");
}

#define KERNEL_TEST(test) cmocka_unit_test_setup_teardown(test, make_kernel, free_kernel)

int main(void)
{
	const struct CMUnitTest tests[] = {
		KERNEL_TEST(a_kernel_with_everything_loses_nothing),
		KERNEL_TEST(a_missing_hook_is_named),
		KERNEL_TEST(a_missing_tracepoint_is_named),
		KERNEL_TEST(arguments_that_have_moved_are_refused),
		KERNEL_TEST(the_return_value_is_never_taken_for_an_argument),
		KERNEL_TEST(a_number_of_another_size_is_refused),
		KERNEL_TEST(a_hook_that_cannot_refuse_is_refused),
		KERNEL_TEST(an_optional_hook_may_be_missing_only_with_its_feature),
		KERNEL_TEST(the_fields_of_a_missing_feature_are_not_asked_for),
		KERNEL_TEST(the_variant_that_fits_is_chosen),
		KERNEL_TEST(a_missing_field_is_named),
		KERNEL_TEST(a_field_may_grow_but_not_shrink),
		KERNEL_TEST(a_promise_needs_one_of_its_layouts),
		KERNEL_TEST(lost_shortcuts_are_told_and_refuse_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
