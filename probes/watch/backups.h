/* Finds a pair's backups, on this machine and on both hosts, and decides which of them must stay.
 * `amqtop backups` and `amqtop remove-backups` both rest on this. Each result is a shared value
 * that the caller releases, and is never NULL. */
#ifndef AMQTOP_WATCH_BACKUPS_H
#define AMQTOP_WATCH_BACKUPS_H

#include "probes/messages/pair_access.h"
#include "probes/model/backups.h"

/* Every backup, the oldest first, with its undo commands. */
const BackupList *backups_read(const PairAccess *access);

/* Only those in the state directory, and without regard to the pair's state. */
const BackupList *backups_read_local(const char *pair);

#endif
