/* Lists the backups on a broker's host: in the store's `.amqtop/`, in `backup_dir`, and beside an
 * index that has a directory of its own. It reads the size of every file, so it may be slow. */
#ifndef AMQTOP_HOST_BACKUP_LIST_H
#define AMQTOP_HOST_BACKUP_LIST_H

#include "probes/host/remote.h"
#include "probes/model/backups.h"

typedef struct {
    size_t broker;
    const BrokerConfig *config;
    const ProcessTable *table; /* the host's latest, without an error */
    const char *store;
    Strings more_directories; /* that were `backup_dir` at other times */
} BackupHost;

/* A shared value for the caller, never NULL. Only what is wrong with a backup's own files gives it
 * a `kept_because`. */
const BackupList *backup_list_read(Remote *remote, BackupHost host, Deadline deadline);

/* The word for the backup's directory that backup_files.sh takes. */
const char *backup_place_role(const ListedBackup *backup);

#endif
