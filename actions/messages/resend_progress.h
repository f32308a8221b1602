/* The two places where resend.c keeps its progress: a file of this user's, and a receipt on the
 * broker. The receipt is part of each transaction, so it settles whether a commit was made. */
#ifndef AMQTOP_ACTIONS_RESEND_PROGRESS_H
#define AMQTOP_ACTIONS_RESEND_PROGRESS_H

#include "actions/messages/resend.h"
#include "probes/openwire/client.h"

/* NULL sets the task's error. */
const char *resend_progress_path(Task *task, const ResendOptions *resending);
bool resend_progress_save(const char *path, ResendProgress *progress, Error *error); /* sets `at` */

const char *resend_receipt_queue(Task *task, const ResendOptions *resending);
bool resend_receipt_send(OpenWire *client, const char *queue, const ResendProgress *progress,
                         Deadline deadline, Error *error);

/* Brings `progress` up to the latest receipt, which ends its doubt. */
bool resend_receipts_read(OpenWire *client, const char *queue, ResendProgress *progress,
                          Deadline deadline, Error *error);

#endif
