/* The last step of a trace: says what became of each copy. An ack says only who sent it, so the
 * rest follows from the copies that appeared with it, which may be in other stores. */
#ifndef AMQTOP_MESSAGES_TRACE_STATES_H
#define AMQTOP_MESSAGES_TRACE_STATES_H

#include "probes/messages/trace_records.h"

/* Fills in the trace's `messages`, in the arena. It reorders `copies`. */
void trace_states(Arena *arena, RecordedCopies copies, Trace *trace);

#endif
