/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The few kernel types and constants that the programs use. CO-RE finds each member's real offset
 * at load time, so the build needs nothing from the kernel it runs on.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <linux/bpf.h>
#include <linux/capability.h>
#include <linux/errno.h>
#include <linux/magic.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFLNK 0120000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_ISVTX 0001000
#define S_IRUSR 0000400
#define S_IWOTH 0000002
#define S_CASEFOLD (1 << 15)

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define O_EXECUTING 0x20 /* __FMODE_EXEC, kept in f_flags */
#define O_TRUNC 01000
#define O_ASYNC 020000
#define O_UNNAMED 020000000 /* __O_TMPFILE */

#define SB_KERNMOUNT (1UL << 22)
#define SB_NOUSER (1UL << 31)
#define MQUEUE_MAGIC 0x19800202
#define PIDFS_MAGIC 0x50494446

#define PF_SIGNALED 0x400

#define AF_UNSPEC 0
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define AF_NETLINK 16
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__u32 val;
} kuid_t;

typedef struct {
	__u32 val;
} kgid_t;

struct list_head {
	struct list_head *next;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct seqcount {
	unsigned int sequence;
};

struct seqcount_spinlock {
	struct seqcount seqcount;
};

struct qstr {
	__u32 hash;
	__u32 len;
	const unsigned char *name;
};

struct dentry {
	unsigned int d_flags;
	struct seqcount_spinlock d_seq;
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	unsigned char d_iname[32];
	struct super_block *d_sb;
	void *d_fsdata;
};

/* The room for a short name became a union in 6.14. */
union shortname_store {
	unsigned char string[32];
};

struct dentry___short_union {
	union shortname_store d_shortname;
};

typedef struct {
	__s64 counter;
} atomic64_t;

struct rw_semaphore {
	atomic64_t count;
};

/* With PREEMPT_RT. */
typedef struct {
	int counter;
} atomic_t;

struct rwbase_rt {
	atomic_t readers;
};

struct rw_semaphore___rt {
	struct rwbase_rt rwbase;
};

struct inode {
	unsigned short i_mode;
	unsigned int i_flags;
	struct super_block *i_sb;
	unsigned long i_ino;
	unsigned int i_nlink;
	__u32 i_rdev;
	__u32 i_generation;
	struct rw_semaphore i_rwsem;
	void *i_private;
};

struct file_system_type {
	const char *name;
};

struct super_block {
	__u32 s_dev;
	struct file_system_type *s_type;
	unsigned long s_flags;
	unsigned long s_magic;
	struct dentry *s_root;
	struct list_head s_mounts;
};

struct ns_common {
	unsigned int inum;
};

struct mnt_namespace {
	struct ns_common ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct kernfs_node___named {
	const char *name;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_instance;
	struct mnt_namespace *mnt_ns;
};

/* From 6.18 on a filesystem's mounts form a plain chain, the newest first. */
struct mount___chained {
	struct mount *mnt_next_for_sb;
};

struct super_block___chained {
	struct mount *s_mounts;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fown_struct {
	struct pid *pid;
};

struct file {
	unsigned int f_mode;
	unsigned int f_flags;
	struct path f_path;
	struct inode *f_inode;
	struct fown_struct f_owner;
	void *private_data;
};

/* From 6.12 on the owner is allocated when it is first set. */
struct file___owner_apart {
	struct fown_struct *f_owner;
};

struct iattr {
	unsigned int ia_valid;
	unsigned short ia_mode;
	struct file *ia_file;
};

struct fdtable {
	struct file **fd;
	unsigned long *open_fds;
};

struct files_struct {
	struct fdtable *fdt;
};

struct vm_area_struct {
	struct file *vm_file;
	unsigned long vm_flags;
};

struct mm_struct {
	struct file *exe_file;
};

struct user_namespace {
	int level;
	struct ns_common ns;
};

/* The capability sets changed type in 6.3 but not size; these flavours read either. */
typedef struct {
	__u64 val;
} kernel_cap_t;

struct cred {
	kuid_t uid;
	kuid_t euid;
	kgid_t egid;
	kernel_cap_t cap_permitted;
	kernel_cap_t cap_effective;
	struct user_namespace *user_ns;
};

typedef struct kernel_cap_struct {
	__u32 cap[2];
} kernel_cap_t___words;

struct cred___words {
	kernel_cap_t___words cap_permitted;
	kernel_cap_t___words cap_effective;
};

struct linux_binprm {
	struct file *file;
	struct cred *cred;
	const char *filename;
	const char *interp;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[1];
	struct upid numbers[1];
};

struct proc_inode {
	struct pid *pid;
	struct inode vfs_inode;
};

struct tty_struct {
	void *driver_data;
};

struct signal_struct {
	struct tty_struct *tty;
};

struct task_struct {
	unsigned int flags;
	int tgid;
	char comm[16];
	struct mm_struct *mm;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	const struct cred *real_cred;
	const struct cred *cred;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
	struct css_set *cgroups;
};

struct pt_regs___x86 {
	unsigned long orig_ax, dx, r10;
};

struct pt_regs___arm64 {
	unsigned long long regs[31];
	int syscallno;
};

struct kern_ipc_perm {
	int id;
};

struct key_type {
	const char *name;
};

struct key {
	struct key_type *type;
	int serial;
};

struct net {
	__u64 net_cookie;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct sock_common {
	possible_net_t skc_net;
	atomic64_t skc_cookie;
	unsigned short skc_family;
	unsigned char skc_reuse : 4;
	unsigned char skc_reuseport : 1;
};

struct sock_cgroup_data {
	struct cgroup *cgroup;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_protocol;
	struct sock_cgroup_data sk_cgrp_data;
};

struct socket {
	struct sock *sk;
};

struct msghdr {
	void *msg_name;
	int msg_namelen;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len;
	struct sockaddr_un name[1];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
	struct sock *peer;
};

#pragma clang attribute pop
