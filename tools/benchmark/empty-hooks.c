/* Keeps a program that only returns 0 on each named LSM hook, until standard input ends. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <err.h>
#include <stdio.h>

static int attach_nothing(const struct btf *btf, const char *hook)
{
	static const struct bpf_insn allow[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						 { .code = BPF_JMP | BPF_EXIT } };
	char name[128];

	snprintf(name, sizeof(name), "bpf_lsm_%s", hook);
	const int function = btf__find_by_name_kind(btf, name, BTF_KIND_FUNC);
	if (function < 0)
		return 0;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_LSM_MAC,
		    .attach_btf_id = (__u32)function);
	const int program = bpf_prog_load(BPF_PROG_TYPE_LSM, "empty", "Dual MIT/GPL", allow,
					  sizeof(allow) / sizeof(*allow), &options);
	if (program < 0 || bpf_raw_tracepoint_open(NULL, program) < 0)
		err(1, "cannot attach to %s", hook);
	return 1;
}

int main(int count, char **arguments)
{
	const struct btf *btf = btf__load_vmlinux_btf();
	int attached = 0;

	if (!btf)
		err(1, "cannot read the kernel's BTF");
	for (int i = 1; i < count; i++)
		attached += attach_nothing(btf, arguments[i]);
	printf("%d\n", attached);
	fflush(stdout);
	return getchar() != EOF;
}
