/* The broker's own note of which files have acks for which. The clean-up goes by it, and after a
 * restart it may lack some that the journal shows. */
#ifndef AMQTOP_KAHADB_FORMAT_ACK_MAP_H
#define AMQTOP_KAHADB_FORMAT_ACK_MAP_H

#include "probes/base/bytes.h"

/* File ids. Each file that has acks also refers to itself. */
typedef struct {
    uint32_t from, to;
} AckLink;

/* Appends the AckLinks of a Java-serialized HashMap<Integer, HashSet<Integer>>; false if it is
 * anything else. */
bool ack_map_read(ByteSpan serialized, Buf *links);

#endif
