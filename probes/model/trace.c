#include "probes/model/trace.h"

const char *copy_state_name(CopyState state)
{
    static const char *const NAMES[] = {
        [COPY_UNKNOWN] = "unknown",
        [COPY_PENDING] = "pending",
        [COPY_ACKNOWLEDGED] = "acknowledged",
        [COPY_DEAD_LETTERED] = "dead-lettered",
        [COPY_REJECTED] = "rejected",
        [COPY_EXPIRED] = "expired",
        [COPY_MOVED] = "moved",
        [COPY_RETRIED] = "retried",
        [COPY_REMOVED] = "removed",
        [COPY_DELETED] = "deleted",
        [COPY_FILTERED] = "filtered",
        [COPY_ROLLED_BACK] = "rolled-back",
        [COPY_UNCOMMITTED] = "uncommitted",
        [COPY_PUBLISHED] = "published",
    };
    return NAMES[state];
}
