/* Names the messages in a damaged range, where the start of their records has survived. */
#ifndef AMQTOP_KAHADB_FORMAT_DAMAGED_RECORDS_H
#define AMQTOP_KAHADB_FORMAT_DAMAGED_RECORDS_H

#include "probes/kahadb/format/record.h"

/* Finds the next add, and moves `rest` past its id. Only the destination and the id are set, and no
 * checksum vouches for them. Names of over 120 bytes are not found. */
bool kaha_next_damaged_add(ByteSpan *rest, KahaRecord *record);

#endif
