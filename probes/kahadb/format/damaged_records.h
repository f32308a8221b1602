/* Finds the ids of the messages in a damaged range, where the start of a record has survived. */
#ifndef AMQTOP_KAHADB_FORMAT_DAMAGED_RECORDS_H
#define AMQTOP_KAHADB_FORMAT_DAMAGED_RECORDS_H

#include "probes/kahadb/format/record.h"

/* Finds the next add in `rest`, and moves `rest` past the message id. Only the record's destination
 * and id are set, and no checksum covers them. Names of over 120 bytes are not found. */
bool kaha_next_damaged_add(ByteSpan *rest, KahaRecord *record);

#endif
