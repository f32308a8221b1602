/* The actions on messages.
 *
 * They share one rule: a message leaves the broker only after it has been synced to a backup file,
 * or in the same transaction that sends it elsewhere. Only --no-backup waives that rule. OpenWire
 * moves the messages. Jolokia and the journals count them independently, so that a result is
 * verified by something other than the code that produced it.
 *
 * The modules, each of which uses only those below it:
 *
 *   move, retry, edit    choose the messages, and where they go
 *   transfer             sends messages on, in the transactions that remove them
 *   purge, delete        choose the messages to remove; delete goes on in queue_removal
 *   saved_takes          saves messages to a backup, and removes them
 *   filtered_take        takes every match off one queue, and counts the matches that are left
 *   selection            the options that choose messages
 *   rotate               re-enqueues the other messages, to reach matches deep in a queue
 *   backup, forward      the two sinks: save each batch to a file, or send it on
 *   consume_matches      consumes the matches that the broker has paged in, in batches
 *   paging               keeps that paging from blocking the queue's producers
 *   queue_session        one queue's OpenWire connection and JMX counters
 *
 * restore.c and copy.c send a message file through resend, which can resume without sending a
 * message twice. send_check verifies that sent messages have arrived. export.c and unsubscribe.c
 * read the journals, because a browse cannot show all of a long queue, nor any of a durable
 * subscription's backlog.
 *
 * Unless its comment says otherwise, a function in this directory that returns false or NULL has
 * set the task's error, and a result lasts as long as the task. */
#ifndef AMQTOP_ACTIONS_MESSAGES_MESSAGES_H
#define AMQTOP_ACTIONS_MESSAGES_MESSAGES_H

#include "actions/engine/action.h"

extern const Action ACTION_EXPORT, ACTION_PURGE, ACTION_RETRY, ACTION_MOVE, ACTION_COPY,
    ACTION_SEND, ACTION_EDIT, ACTION_DELETE, ACTION_RESTORE, ACTION_UNSUBSCRIBE;

#endif
