/* Every check, by what it looks at. Each group is one file. */
#ifndef AMQTOP_CHECKS_GROUPS_H
#define AMQTOP_CHECKS_GROUPS_H

#include "probes/checks/audit.h"

/* clang-format off */
extern const CheckGroup
    INCIDENT_CHECKS,     /* findings_incidents.c */
    SUBSCRIPTION_CHECKS, /* findings_subscriptions.c */
    QUEUE_CHECKS,        /* findings_queues.c */
    GROWTH_CHECKS,       /* findings_growth.c */
    CAPACITY_CHECKS,     /* findings_capacity.c */
    FAILOVER_CHECKS,     /* findings_failover.c */
    SETTING_CHECKS;      /* findings_settings.c */
/* clang-format on */

#endif
