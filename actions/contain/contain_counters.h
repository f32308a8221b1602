/* Reads both brokers' counters, from which `repair` bounds the losses. The loser's connectors are
 * stopped for its last reading, and started again if a later run keeps that broker after all. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_COUNTERS_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_COUNTERS_H

#include "actions/contain/contain_state.h"

/* Notes how many messages the loser has accepted and delivered, as of the latest refresh. */
void contain_note_traffic(Task *task);

/* Reads the side's counters into the record, if Jolokia answers for its process. */
void contain_read_counters(Task *task, const ContainSide *side);

/* Returns a step that stops the loser's connectors, so that a last reading misses no message. */
Step contain_connectors_step(Task *task);

/* Whether an earlier run has stopped this broker's connectors, and left the broker running. */
bool contain_has_disconnected(const Task *task, size_t broker);

/* Returns a step that starts the survivor's connectors again. */
Step contain_reconnect_step(Task *task);

#endif
