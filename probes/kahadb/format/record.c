/* The field numbers are those of ActiveMQ's journal-data.proto. */
#include "probes/kahadb/format/record.h"

#include "probes/openwire/jms.h"

enum { VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5, FIELD_SLOTS = 7, DEFAULT_PRIORITY = 4 };

/* The fields of one protobuf message, by field number. A number may have both kinds of value: a
 * local transaction's id has two fields with the number 1. */
typedef struct {
    ByteSpan bytes[FIELD_SLOTS];
    int64_t numbers[FIELD_SLOTS];
    unsigned has_number; /* a bit for each field number */
} Fields;

/* The field number of each part of a command; 0 if the command has no such part. */
typedef struct {
    uint8_t transaction, destination, message_id, subscription, payload;
} FieldNumbers;

static const FieldNumbers FIELD_NUMBERS[KAHA_REWRITTEN + 1] = {
    [KAHA_TRACE] = {.payload = 1},
    [KAHA_ADD] = {1, 2, 3, .payload = 4},
    [KAHA_UPDATE] = {1, 2, 3, .payload = 4},
    [KAHA_REMOVE] = {1, 2, 3, 5, 4},
    [KAHA_PREPARE] = {.transaction = 1},
    [KAHA_COMMIT] = {.transaction = 1},
    [KAHA_ROLLBACK] = {.transaction = 1},
    [KAHA_REMOVE_DESTINATION] = {.destination = 1},
    [KAHA_SUBSCRIPTION] = {.destination = 1, .subscription = 2, .payload = 4},
    [KAHA_PRODUCER_AUDIT] = {.payload = 1},
    [KAHA_ACK_MAP] = {.payload = 1},
};

uint64_t kaha_take_uint(ByteSpan *rest, size_t length)
{
    ByteSpan bytes = bytes_take(rest, length);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.length; i++)
        number = number << 8 | bytes.data[i];
    return number;
}

static uint64_t take_varint(ByteSpan *rest)
{
    uint64_t number = 0;
    for (size_t i = 0; i < rest->length && i < 10; i++) {
        number |= (uint64_t)(rest->data[i] & 0x7f) << (7 * i);
        if (rest->data[i] < 0x80) {
            *rest = (ByteSpan){rest->data + i + 1, rest->length - i - 1};
            return number;
        }
    }
    *rest = (ByteSpan){0};
    return 0;
}

/* Field `base` + N goes to slot N. Fields without a slot, such as those that a later broker may
 * add, go to slot 0, which is cleared at the end. */
static bool read_fields_after(ByteSpan message, uint64_t base, Fields *fields)
{
    *fields = (Fields){0};
    while (message.length) {
        uint64_t tag = take_varint(&message), type = tag & 7;
        uint64_t number = (tag >> 3) - base;
        size_t slot = number < FIELD_SLOTS ? (size_t)number : 0;
        if (type == VARINT) {
            fields->numbers[slot] = (int64_t)take_varint(&message);
            fields->has_number |= 1U << slot;
        } else if (type == BYTES) {
            size_t length = take_varint(&message);
            fields->bytes[slot] = bytes_take(&message, length);
        } else if (type == FIXED_64 || type == FIXED_32) {
            bytes_take(&message, type == FIXED_64 ? 8 : 4);
        } else {
            return false;
        }
    }
    fields->bytes[0] = (ByteSpan){0};
    return message.data != NULL;
}

static bool read_fields(ByteSpan message, Fields *fields)
{
    return read_fields_after(message, 0, fields);
}

static bool read_transaction(ByteSpan info, KahaTransaction *transaction)
{
    Fields outer, id;
    if (!read_fields(info, &outer))
        return false;
    bool xa = !outer.bytes[1].data;
    ByteSpan key = outer.bytes[xa ? 2 : 1];
    if (!read_fields(key, &id))
        return false;
    *transaction = (KahaTransaction){key, xa, id.numbers[1], id.bytes[xa ? 3 : 1], id.bytes[2]};
    return true;
}

static bool read_destination(ByteSpan destination, KahaRecord *record)
{
    Fields fields;
    if (!read_fields(destination, &fields) || (uint64_t)fields.numbers[1] > KAHA_TEMP_TOPIC)
        return false;
    record->destination_type = (KahaDestinationType)fields.numbers[1];
    record->destination = fields.bytes[2];
    return record->destination.data != NULL;
}

/* Reads the fields that only some commands have, and checks that the required ones are there. */
static bool read_command_fields(const Fields *fields, KahaRecord *record)
{
    switch (record->command) {
    case KAHA_ADD:
    case KAHA_UPDATE:
        record->priority = fields->has_number & 1U << 5 ? fields->numbers[5] : DEFAULT_PRIORITY;
        record->priority_supported = fields->numbers[6] != 0;
        return record->message_id.data && record->payload.data;
    case KAHA_REMOVE:
        return record->message_id.data != NULL;
    case KAHA_PREPARE:
    case KAHA_COMMIT:
    case KAHA_ROLLBACK:
        return record->transaction.key.data != NULL;
    case KAHA_SUBSCRIPTION:
        record->retroactive = fields->numbers[3] != 0;
        return record->subscription.data != NULL;
    case KAHA_REWRITTEN:
        record->rewritten_from = fields->numbers[1];
        return record->rewritten_from > 0 && record->rewritten_from <= INT32_MAX;
    default:
        return true;
    }
}

static bool read_command(ByteSpan body, KahaRecord *record)
{
    Fields fields;
    if (!read_fields(body, &fields) ||
        (record->command == KAHA_UPDATE && !read_fields(fields.bytes[1], &fields)))
        return false;
    FieldNumbers layout = FIELD_NUMBERS[record->command];
    record->message_id = fields.bytes[layout.message_id];
    record->subscription = fields.bytes[layout.subscription];
    record->payload = fields.bytes[layout.payload];
    ByteSpan transaction = fields.bytes[layout.transaction];
    return (!transaction.data || read_transaction(transaction, &record->transaction)) &&
           (!layout.destination || read_destination(fields.bytes[layout.destination], record)) &&
           read_command_fields(&fields, record);
}

size_t kaha_record_size(ByteSpan header)
{
    ByteSpan rest = header;
    uint64_t size = kaha_take_uint(&rest, 4), type = kaha_take_uint(&rest, 1);
    bytes_take(&rest, 1);
    uint64_t body = take_varint(&rest);
    bool agree = rest.data && body <= INT32_MAX && size == header.length - rest.length + body;
    return agree && type == KAHA_USER_RECORD ? size : 0;
}

static ByteSpan body_of(ByteSpan record)
{
    bytes_take(&record, KAHA_RECORD_HEADER_BYTES + 1);
    take_varint(&record);
    return record;
}

bool kaha_next_record(ByteSpan *rest, KahaRecord *record)
{
    size_t size = kaha_record_size(*rest);
    bool fits = size && size <= rest->length;
    *record = (KahaRecord){.whole = bytes_take(rest, fits ? size : rest->length)};
    if (!fits || record->whole.data[KAHA_RECORD_HEADER_BYTES] > KAHA_REWRITTEN)
        return false;
    record->command = (KahaCommand)record->whole.data[KAHA_RECORD_HEADER_BYTES];
    return read_command(body_of(record->whole), record);
}

bool kaha_read_job(const KahaRecord *record, KahaJob *job)
{
    enum { LAST = FIELD_SLOTS - 1 };
    Fields fields, later;
    if (!read_fields(body_of(record->whole), &fields) ||
        !read_fields_after(body_of(record->whole), LAST, &later))
        return false;
    const int64_t *numbers = fields.numbers;
    if (record->command == KAHA_DESTROY_SCHEDULER)
        *job = (KahaJob){.time = INT64_MIN, .next_time = INT64_MAX};
    else if (record->command == KAHA_REMOVE_JOBS)
        *job = (KahaJob){.time = numbers[2], .next_time = numbers[3]};
    else if (record->command != KAHA_ADD_JOB)
        *job = (KahaJob){fields.bytes[2], numbers[3], numbers[4], .runs = (int32_t)numbers[5]};
    else
        *job = (KahaJob){.id = fields.bytes[2],
                         .start_time = numbers[3],
                         .cron = fields.bytes[4],
                         .delay = numbers[5],
                         .period = numbers[6],
                         .repeat = (int32_t)later.numbers[7 - LAST],
                         .message = later.bytes[8 - LAST],
                         .next_time = later.numbers[9 - LAST]};
    return record->command >= KAHA_REMOVE_JOBS || (job->id.length && job->id.data[0]);
}

const char *kaha_scheme(KahaDestinationType type)
{
    static const char *const SCHEMES[] = {"queue://", "topic://", "temp-queue://", "temp-topic://"};
    return SCHEMES[type];
}

/* Adds in a damaged range */

/* Protobuf tags. A tag combines a field's number with its wire type. */
enum {
    TAG_TYPE = 0x08,
    TAG_NAME = 0x12,
    TAG_DESTINATION = 0x12,
    TAG_ID = 0x1a,
    TAG_PAYLOAD = 0x22
};

static int take_byte(ByteSpan *rest)
{
    ByteSpan byte = bytes_take(rest, 1);
    return byte.data ? byte.data[0] : -1;
}

/* Takes a field whose length fits in one byte. */
static ByteSpan take_short(ByteSpan *rest, int tag)
{
    int length = take_byte(rest) == tag ? take_byte(rest) : -1;
    return length > 0 && length < 0x80 ? bytes_take(rest, (size_t)length) : (ByteSpan){0};
}

/* Whether the next field is an OpenWire message. An ack has the same fields as an add, so only the
 * type of the payload tells them apart. */
static bool starts_message(ByteSpan rest)
{
    if (take_byte(&rest) != TAG_PAYLOAD)
        return false;
    while (take_byte(&rest) >= 0x80)
        continue;
    bytes_take_u32(&rest);
    int type = take_byte(&rest);
    return type >= JMS_PLAIN && type <= JMS_BLOB;
}

static bool take_add(ByteSpan *rest, KahaRecord *record)
{
    ByteSpan destination = take_short(rest, TAG_DESTINATION);
    int type = take_byte(&destination) == TAG_TYPE ? take_byte(&destination) : -1;
    ByteSpan name = take_short(&destination, TAG_NAME), id = take_short(rest, TAG_ID);
    if ((type != KAHA_QUEUE && type != KAHA_TOPIC) || !name.data || destination.length || !id.data)
        return false;
    *record = (KahaRecord){.command = KAHA_ADD,
                           .destination_type = (KahaDestinationType)type,
                           .destination = name,
                           .message_id = id};
    return starts_message(*rest);
}

bool kaha_next_damaged_add(ByteSpan *rest, KahaRecord *record)
{
    for (; rest->length; rest->data++, rest->length--) {
        ByteSpan after = *rest;
        if (*rest->data == TAG_DESTINATION && take_add(&after, record)) {
            *rest = after;
            return true;
        }
    }
    return false;
}
