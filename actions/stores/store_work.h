/* What `rebuild-index` and `discard-store` work on: the selected stores as one host sees them, and
 * their backup directory. A function that returns false sets the task's error. */
#ifndef AMQTOP_ACTIONS_STORE_WORK_H
#define AMQTOP_ACTIONS_STORE_WORK_H

#include "actions/stores/store_backup.h"

#define ROLLBACK_OPTION                                               \
    {                                                                 \
        "--rollback", .help = "Undo an unfinished run of this action" \
    }

typedef struct {
    StoreFiles files;   /* the store that the operand names, or else all that are in use */
    const char *backup; /* a directory on the host of `files` */
} StoreWork;

/* For `plan`. A resumed run takes the host and the backup from its notes, and ignores `broker`. */
bool store_work_choose(Task *task, size_t broker, StoreWork *work);

bool store_work_list_again(Task *task, StoreWork *work);
void store_work_take_new_backup(Task *task, StoreWork *work); /* Only chooses a new name. */

/* Returns "the store", "the store 'queue Q.>'" or "3 stores". */
const char *store_work_name(Arena *arena, const StoreWork *work);

/* For `report`. Notes the verdict, and which brokers are still held. */
void store_work_report_pair(Task *task);

/* Visits every part except mKahaDB's txStore, which has no index. */
#define FOR_EACH_STORE(part, files)                 \
    FOR_EACH (const StorePart, part, (files).parts) \
        if ((part)->kind != STORE_TRANSACTIONS)

#endif
