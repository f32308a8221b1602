/* What follows from the brokers' terms: unclean stops, takeovers, and spans with both active. */
#ifndef AMQTOP_CHECKS_TIMELINE_CONCLUSIONS_H
#define AMQTOP_CHECKS_TIMELINE_CONCLUSIONS_H

#include "probes/checks/timeline/active_periods.h"

/* How far the two logs' times may be compared. */
typedef struct {
    bool possible;
    Millis error;           /* between them now */
    Millis apart;           /* what their clocks differ by now; in the past that was less */
    WallTime stepped_until; /* lines dated before this may be wrong */
    Millis stepped_by;      /* by this much more */
} Comparison;

/* In no order, and in the testimony's arena. */
Events conclusions_draw(const TimelineInput *testimony, Comparison comparison);

#endif
