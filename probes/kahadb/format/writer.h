/* Makes the bytes of a journal file, in memory. */
#ifndef AMQTOP_KAHADB_FORMAT_WRITER_H
#define AMQTOP_KAHADB_FORMAT_WRITER_H

#include "probes/base/buf.h"
#include "probes/kahadb/format/record.h"

ByteSpan kaha_text(const char *text); /* as a field of a record; borrowed */

/* Adds a KAHA_ADD, KAHA_REMOVE, KAHA_SUBSCRIPTION, KAHA_REMOVE_DESTINATION or KAHA_TRACE from its
 * fields, in no transaction and never retroactive. */
void kaha_put_record(Buf *records, const KahaRecord *record);

/* A file is any number of batches, and then its end. */
void kaha_put_batch(Buf *file, ByteSpan records);
void kaha_put_end_marker(Buf *file);

#endif
