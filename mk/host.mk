# userspace/host reads /proc/config.gz.

CLI_LIBS += -lz
DAEMON_LIBS += -lz
UNIT_LIBS += -lz
