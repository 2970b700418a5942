# userspace/host reads /proc/config.gz, and userspace/kernel the programs' ELF sections.

CLI_LIBS += -lz
DAEMON_LIBS += -lz -lelf
UNIT_LIBS += -lz
