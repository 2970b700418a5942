/*
 * Between cgfenced and cgfence-monitor. Each sink and the metrics server is a worker with an `id`.
 * Root starts and feeds the workers, so their keys and the events never pass through here.
 *
 * From the daemon, each with the log's newest `seq`:
 *   {"op":"log"}                                  the log has grown
 *   {"op":"sink","id","name","backfill","path","is_new","errno","oldest"}
 *                                                 with the position's file and its text
 *   {"op":"metrics","id","address","port"}        the daemon starts it the first time
 *   {"op":"reload","id"}, {"op":"drop","id"}
 *   {"op":"skip","id","through"}                  the log no longer holds these
 *   {"op":"report","id","through","handled","problem","wait","fed"}
 *                                                 with `through`, `problem` is of a refused event
 *   {"op":"ended","id","status","how"}            one for each start; no `how` if it was told to
 *   {"op":"state","id","status"}                  asks for the metrics' gauges
 *   {"op":"stop"}                                 exit once the sinks have ended
 *
 * To the daemon:
 *   {"op":"start","id","after","failures"}, {"op":"kill","id"}, {"op":"state","id","state"}
 *   {"op":"health","healthy","message","sink","missed","owner"}
 *                                                 root owns those that may quote a collector
 */
#pragma once

/* Of the metrics server among the sinks, none of which can have it. */
#define METRICS_NAME "(metrics)"
