#include "probes/kahadb/format/writer.h"

#include <zlib.h>

#include "probes/kahadb/format/journal_reader.h"

/* Protobuf encoding. The field numbers are those of ActiveMQ's journal-data.proto. */

static void put_varint(Buf *buf, uint64_t value)
{
    do {
        uint8_t byte = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        buf_add(buf, &byte, 1);
    } while (value >>= 7);
}

static void put_number(Buf *buf, unsigned field, uint64_t value)
{
    put_varint(buf, field << 3);
    put_varint(buf, value);
}

static void put_bytes(Buf *buf, unsigned field, ByteSpan bytes)
{
    if (!bytes.data)
        return;
    put_varint(buf, field << 3 | 2);
    put_varint(buf, bytes.length);
    buf_add(buf, bytes.data, bytes.length);
}

static void put_destination(Buf *buf, unsigned field, const KahaRecord *record)
{
    Buf inner = {0};
    put_number(&inner, 1, record->destination_type);
    put_bytes(&inner, 2, record->destination);
    put_bytes(buf, field, bytes_of(&inner));
    buf_free(&inner);
}

static void put_fields(Buf *buf, const KahaRecord *record)
{
    if (record->command == KAHA_TRACE) {
        put_bytes(buf, 1, record->payload);
    } else if (record->command == KAHA_REMOVE_DESTINATION) {
        put_destination(buf, 1, record);
    } else if (record->command == KAHA_SUBSCRIPTION) {
        put_destination(buf, 1, record);
        put_bytes(buf, 2, record->subscription);
        put_bytes(buf, 4, record->payload);
    } else {
        put_destination(buf, 2, record);
        put_bytes(buf, 3, record->message_id);
        put_bytes(buf, 4, record->payload);
        if (record->command == KAHA_REMOVE) {
            put_bytes(buf, 5, record->subscription);
        } else {
            put_number(buf, 5, (uint64_t)record->priority);
            put_number(buf, 6, record->priority_supported);
        }
    }
}

void kaha_put_record(Buf *records, const KahaRecord *record)
{
    Buf fields = {0}, header = {0};
    put_fields(&fields, record);
    buf_add(&header, (uint8_t[]){KAHA_USER_RECORD, (uint8_t)record->command}, 2);
    put_varint(&header, fields.length);
    bytes_add_u32(records, (uint32_t)(sizeof(uint32_t) + header.length + fields.length));
    buf_add(records, header.data, header.length);
    buf_add(records, fields.data, fields.length);
    buf_free(&header);
    buf_free(&fields);
}

void kaha_put_batch(Buf *file, ByteSpan records)
{
    buf_add(file, KAHA_BATCH_MAGIC, KAHA_MAGIC_BYTES);
    bytes_add_u32(file, (uint32_t)records.length);
    bytes_add_u32(file, 0); /* the high half of the checksum's eight bytes */
    bytes_add_u32(file, (uint32_t)adler32_z(1, records.data, records.length));
    buf_add(file, records.data, records.length);
}

void kaha_put_end_marker(Buf *file)
{
    buf_add(file, KAHA_END_MARKER, KAHA_MARKER_BYTES);
}
