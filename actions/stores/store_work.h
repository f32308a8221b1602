/* What `rebuild-index` and `discard-store` work on: the stores that were named, on one host, and
 * the folder that their files go to. Those that give false set the task's error. */
#ifndef AMQTOP_ACTIONS_STORE_WORK_H
#define AMQTOP_ACTIONS_STORE_WORK_H

#include "actions/stores/store_backup.h"

#define ROLLBACK_OPTION                                               \
    {                                                                 \
        "--rollback", .help = "Undo an unfinished run of this action" \
    }

typedef struct {
    StoreFiles files;   /* all but those that no filter leads to, unless one was named */
    const char *backup; /* on the host of `files` */
} StoreWork;

/* From `plan`. A run that is resumed goes by its notes, and not by `broker`. */
bool store_work_choose(Task *task, size_t broker, StoreWork *work);

bool store_work_list_again(Task *task, StoreWork *work);
void store_work_take_new_backup(Task *task, StoreWork *work);

/* "the store", "the store queue Q.>", "3 stores". */
const char *store_work_name(Arena *arena, const StoreWork *work);

/* From `report`: the verdict, and who is still held. */
void store_work_report_pair(Task *task);

/* Visits the parts that have an index of their own: all but txStore. */
#define FOR_EACH_STORE(part, files)                 \
    FOR_EACH (const StorePart, part, (files).parts) \
        if ((part)->kind != STORE_TRANSACTIONS)

#endif
