/* The broker's ack map (ackMessageFileMap), which records the journal files that the acks in each
 * file refer to. The clean-up uses this map and not the acks themselves. After a restart, the map
 * may lack links that the journal shows. */
#ifndef AMQTOP_KAHADB_FORMAT_ACK_MAP_H
#define AMQTOP_KAHADB_FORMAT_ACK_MAP_H

#include "probes/base/bytes.h"

/* The file with the id `from` has acks or commits for records in the file `to`. Each file that has
 * acks also links to itself. */
typedef struct {
    uint32_t from, to;
} AckLink;

/* Appends to `links` the AckLinks of a Java-serialized HashMap<Integer, HashSet<Integer>>. Returns
 * false if the bytes are anything else. */
bool ack_map_read(ByteSpan serialized, Buf *links);

#endif
