/* Where cgfence keeps things on a machine. */
#pragma once

#define CONFIG_DIR "/etc/cgfence"
#define CEILING_FILE CONFIG_DIR "/ceiling.yaml"
#define SETTINGS_FILE CONFIG_DIR "/cgfenced.yaml"
#define LOG_DIR "/var/log/cgfence"
#define STATE_DIR "/var/lib/cgfence"
#define BUNDLE_DIR STATE_DIR "/bundle"
#define RUN_DIR "/run/cgfence"
#define CONTROL_SOCKET RUN_DIR "/control.sock"
#define INSIDE_SOCKET RUN_DIR "/inside.sock"
/* Each ${tmp} but a nested sandbox's is this and six more characters. */
#define SCRATCH_STEM "/tmp/cgfence-"
#define BPFFS_DIR "/sys/fs/bpf"
#define PIN_DIR BPFFS_DIR "/cgfence"
/* The process whose mounts are the host's. */
#define HOST_PROCESS "/proc/self"
