/* What the files of `export` share. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_EXPORT_H
#define AMQTOP_ACTIONS_EXPORT_H

#include "actions/common/journals.h"
#include "actions/common/mbeans.h"
#include "probes/openwire/message_file.h"

/* The task's state. */
typedef struct {
    const char *queue, *path;
    const char *broker; /* that is browsed or compared with; NULL for the journals alone */
    const char *source; /* in words */
    bool from_journals;
    MessageWriter *writer; /* NULL until it has begun */
    Number expected;       /* messages, or UNKNOWN */
    Number non_persistent; /* that were added to the journals'; UNKNOWN if none were looked for */
    Number unchecked;      /* journal batches that have no checksum; UNKNOWN for a browse */
    bool complete;
} Export;

/* export.c */

/* Makes the file, in place of one that this run has begun. A step that fails before this has
 * worked could not begin. */
bool export_begin(Task *task);
bool export_add(Task *task, const JmsMessage *message, Error *error);

/* Ends the file, and gives the step's result. Unless `whole`, the task's error says why not. */
bool export_end(Task *task, bool whole);

/* export_choose.c. Plans an export for which no store or folder was named. */
bool export_plan_from_pair(Task *task);

/* export_browse.c */

typedef struct {
    JmxQueue queue;
    bool contested; /* the broker must not be made to read its journals */
} ExportBrowse;

/* Begins the file, and saves what one browse gives. False unless that is the whole queue. */
bool export_browse(Task *task, const ExportBrowse *browse);

/* export_journals.c */

bool export_plan_journals(Task *task); /* for --store and --dir */
Step export_journals_step(Task *task, const char *directory);

/* False if the scan shows no such queue. */
bool export_is_in_journals(Task *task, const StoreScanner *scanner);

/* Begins the file, and saves the queue's pending messages. False unless that is all of them. */
bool export_read_journals(Task *task, StoreScanner *scanner);

/* export_non_persistent.c */

enum { EXPORT_READINGS = 3 }; /* of the queue before a scan, and as many after it */
typedef ARRAY(QueueStats) ExportReadings;

/* After export_read_journals(): adds the messages that the journals lack. False unless the file
 * then has the whole queue. */
bool export_add_non_persistent(Task *task, const JmxQueue *queue, const StoreScanner *scanner,
                               const ExportReadings *readings);

#endif
