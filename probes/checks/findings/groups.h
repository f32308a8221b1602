/* Every check, by what it looks at. Each group is one file. */
#ifndef AMQTOP_CHECKS_FINDINGS_GROUPS_H
#define AMQTOP_CHECKS_FINDINGS_GROUPS_H

#include "probes/checks/findings/check.h"

/* clang-format off */
extern const CheckGroup
    INCIDENT_CHECKS,     /* incidents.c */
    SUBSCRIPTION_CHECKS, /* subscriptions.c */
    QUEUE_CHECKS,        /* queues.c */
    GROWTH_CHECKS,       /* growth.c */
    CAPACITY_CHECKS,     /* capacity.c */
    FAILOVER_CHECKS,     /* failover.c */
    SETTING_CHECKS;      /* settings.c */
/* clang-format on */

#endif
