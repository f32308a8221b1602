/* `export` from a store's journals, which works with or without a running broker. */
#ifndef AMQTOP_ACTIONS_MESSAGES_EXPORT_JOURNALS_H
#define AMQTOP_ACTIONS_MESSAGES_EXPORT_JOURNALS_H

#include "actions/common/journals.h"
#include "actions/common/mbeans.h"
#include "actions/messages/export_file.h"

/* The queue's counters are read this many times before a scan, and as many times after it. */
enum { EXPORT_READINGS = 3 };
typedef ARRAY(QueueStats) ExportReadings;

/* Makes the plan for --store and --dir. */
bool export_plan_journals(Task *task);
Step export_journals_step(Task *task, const char *directory);

/* Fails if the scan has no queue of the export's name. */
bool export_is_in_journals(Task *task, const StoreScanner *scanner);

/* Begins the file, and saves the queue's pending messages. Fails unless it has saved them all. */
bool export_read_journals(Task *task, StoreScanner *scanner);

/* After export_read_journals(), adds the messages that are in no journal. Fails unless the file
 * then has the whole queue. */
bool export_add_non_persistent(Task *task, const JmxQueue *queue, const StoreScanner *scanner,
                               const ExportReadings *readings);

#endif
