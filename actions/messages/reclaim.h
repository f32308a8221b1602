/* The journal files that emptying queues or subscriptions frees: forecast, cleaned up, compared. */
#ifndef AMQTOP_ACTIONS_RECLAIM_H
#define AMQTOP_ACTIONS_RECLAIM_H

#include "actions/common/journals.h"
#include "actions/common/mbeans.h"

/* Starts zeroed. */
typedef struct {
    const JmxBroker *broker;
    ARRAY(JournalsForecast *) forecasts;
} Reclaim;

void reclaim_forecast(Task *task, Reclaim *reclaim, Ledger *ledger, Emptying emptying);

/* Adds a step if there is a forecast. It never fails: the broker cleans up by itself in time. */
void reclaim_plan(Task *task, Reclaim *reclaim, const JmxBroker *broker);

void reclaim_report(Task *task, const Reclaim *reclaim);

#endif
