/* The journal files that emptying queues or subscriptions frees: forecast, cleaned up, compared. */
#ifndef AMQTOP_ACTIONS_MESSAGES_JOURNAL_GC_H
#define AMQTOP_ACTIONS_MESSAGES_JOURNAL_GC_H

#include "actions/common/journals.h"
#include "actions/common/mbeans.h"

/* Starts zeroed. */
typedef struct {
    const JmxBroker *broker;
    ARRAY(JournalsForecast *) forecasts;
} JournalGc;

void journal_gc_forecast(Task *task, JournalGc *gc, StoreScanner *scanner, PurgeScope scope);

/* Adds a step if there is a forecast. It never fails: the broker cleans up by itself in time. */
void journal_gc_plan(Task *task, JournalGc *gc, const JmxBroker *broker);

void journal_gc_report(Task *task, const JournalGc *gc);

#endif
