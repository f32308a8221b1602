/* journals */
#ifndef AMQTOP_ACTIONS_MESSAGES_EXPORT_JOURNALS_H
#define AMQTOP_ACTIONS_MESSAGES_EXPORT_JOURNALS_H

#include "actions/common/journals.h"
#include "actions/common/mbeans.h"
#include "actions/messages/export_file.h"

enum { EXPORT_READINGS = 3 }; /* of the queue before a scan, and as many after it */

typedef ARRAY(QueueStats) ExportReadings;

bool export_plan_journals(Task *task);
Step export_journals_step(Task *task, const char *directory);
bool export_is_in_journals(Task *task, const StoreScanner *scanner);
bool export_read_journals(Task *task, StoreScanner *scanner);
bool export_add_non_persistent(Task *task, const JmxQueue *queue, const StoreScanner *scanner,
                               const ExportReadings *readings);

#endif
