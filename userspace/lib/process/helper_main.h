/*
 * Between cgfenced and the processes that it starts for monitoring. Each has a line, on which a
 * packet is one JSON object.
 *
 * cgfence-sink reads a stream: one line of settings, then lines of the log. It reports
 *   {"through": SEQ, "handled": N}   it is done with every line up to SEQ, and N of them were
 *                                    delivered or not wanted
 *   {"problem": TEXT, "wait": S}     it gives up; the collector asked for a pause of S seconds
 *
 * cgfence-metrics gets a listening socket. It sends {} for each scrape, and is sent {} with a
 * descriptor of the text.
 *
 * cgfence-gzip gets the file to read and the one to write, and sends nothing.
 */
#pragma once

#include "process/message.h"

#define SINK_PROGRAM "cgfence-sink"
#define METRICS_PROGRAM "cgfence-metrics"
#define GZIP_PROGRAM "cgfence-gzip"
#define HELPER_LINE_FD 3
#define HELPER_FIRST_FD 4
#define HELPER_SECOND_FD 5

/* What a helper does first. False, with a word on standard error, if cgfenced did not start it. */
bool helper_settle_in(const char *program);
