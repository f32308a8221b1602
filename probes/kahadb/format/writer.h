/* Builds the bytes of a journal file in memory. */
#ifndef AMQTOP_KAHADB_FORMAT_WRITER_H
#define AMQTOP_KAHADB_FORMAT_WRITER_H

#include "probes/base/buf.h"
#include "probes/kahadb/format/record.h"

/* Appends a KAHA_ADD, KAHA_REMOVE, KAHA_SUBSCRIPTION, KAHA_REMOVE_DESTINATION or KAHA_TRACE. The
 * record is never part of a transaction, and a subscription is never retroactive. */
void kaha_put_record(Buf *records, const KahaRecord *record);

/* A file is any number of batches, followed by the end marker. */
void kaha_put_batch(Buf *file, ByteSpan records);
void kaha_put_end_marker(Buf *file);

#endif
