/* Reads the brokers' counters for the record, from which `repair` bounds the loss. The loser's
 * connectors are stopped for its last reading, and started again if it is kept after all. */
#ifndef AMQTOP_ACTIONS_CONTAIN_CONTAIN_COUNTERS_H
#define AMQTOP_ACTIONS_CONTAIN_CONTAIN_COUNTERS_H

#include "actions/contain/contain_state.h"

void contain_note_traffic(Task *task);
void contain_read_counters(Task *task, const ContainSide *side);
Step contain_connectors_step(Task *task);
bool contain_has_disconnected(const Task *task, size_t broker);
Step contain_reconnect_step(Task *task);

#endif
