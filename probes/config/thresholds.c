#include "probes/config/thresholds.h"

const Thresholds DEFAULT_THRESHOLDS = {
    .stall_after = 3 * MINUTE,
    .trend_window = 10 * MINUTE,
    .orphan_after = DAY,
    .unacked_after = HOUR,
    .lag_over = HOUR,
    .full_within = 3 * DAY,
    .rebuild_over = 10 * MINUTE,
    .slow_store_over = SECOND,
    .skew_over = 2 * SECOND,
    .stop_within = 30 * SECOND,
    .failover_every = 180 * (Millis)DAY,
    .incidents_within = 7 * DAY,
    .crashes_over = 2,
    .backlog_over = 100,
    .pinned_files = 20,
    .index_note = 100 << 20,
    .index_warning = 1 << 30,
    .disk_warning = 30,
    .disk_critical = 20,
    .gc_over = 10,
};
