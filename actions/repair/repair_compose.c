#include "actions/repair/repair_compose.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "probes/kahadb/format/journal_reader.h"
#include "probes/kahadb/format/writer.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/message_file.h"
#include "probes/openwire/store_version.h"

enum { SHORTEST_FILE = 1 << 20, LONGEST_FILE = 32 << 20 };

static KahaRecord record_on(const Lane *lane, KahaCommand command)
{
    return (KahaRecord){.command = command,
                        .destination_type =
                            lane->kind == DESTINATION_TOPIC ? KAHA_TOPIC : KAHA_QUEUE,
                        .destination = kaha_text(lane->name)};
}

static bool spool_failed(Error *error)
{
    return FAIL(error, ERROR_FAILED,
                "cannot use a temporary file in amqtop's state folder: %s. Make room there for the "
                "pending messages, or set XDG_STATE_HOME",
                strerror(errno));
}

/* The spool: each source is read once, in its own order, and the new order is another. */

typedef struct {
    FILE *file;
    Number length;
    Parcel **next, **end; /* wanted from the witness in hand, by offset */
    bool old_layout;      /* of the new store's messages */
} Spooler;

static bool is_wanted(const Spooler *spooler, Number offset)
{
    return spooler->next < spooler->end && (*spooler->next)->copy->offset == offset;
}

static bool spool(Spooler *spooler, ByteSpan record, Error *error)
{
    Parcel *parcel = *spooler->next++;
    parcel->spooled_at = spooler->length;
    parcel->spooled_bytes = (uint32_t)record.length;
    spooler->length += (Number)record.length;
    return fwrite(record.data, record.length, 1, spooler->file) == 1 || spool_failed(error);
}

static bool spool_add(Spooler *spooler, KahaRecord add, Error *error)
{
    Buf bytes = {0}, frame = {0};
    add.command = KAHA_ADD;
    /* A broker reads all of a store in one layout, and the old one may have had both. */
    if (openwire_has_old_layout(add.payload) != spooler->old_layout) {
        Arena *arena = arena_new();
        JmsMessage message;
        if (codec_read_message(arena, add.payload, &message)) {
            codec_add_stored_message(&frame, &message, spooler->old_layout);
            add.payload = bytes_of(&frame);
        }
        arena_free(arena);
    }
    kaha_put_record(&bytes, &add);
    bool spooled = spool(spooler, bytes_of(&bytes), error);
    buf_free(&bytes);
    buf_free(&frame);
    return spooled;
}

static bool spool_batch(void *context, const KahaBatch *batch, Error *error)
{
    Spooler *spooler = context;
    for (ByteSpan rest = batch->records; rest.length;) {
        Number offset = batch->offset + (rest.data - batch->whole.data);
        KahaRecord record;
        if (!kaha_next_record(&rest, &record) || !is_wanted(spooler, offset))
            continue;
        const Deal *deal = (*spooler->next)->copy->deal;
        if (deal && deal->ending == ENDING_PREPARED ? !spool(spooler, record.whole, error)
                                                    : !spool_add(spooler, record, error))
            return false;
    }
    return true;
}

static void ignore_flaw(void *context, FlawKind kind, Number offset, Number length)
{
    (void)context, (void)kind, (void)offset, (void)length;
}

static bool spool_held(void *context, const JmsMessage *message, Number number, Error *error)
{
    Spooler *spooler = context;
    if (!is_wanted(spooler, number))
        return true;
    const Mention *copy = (*spooler->next)->copy;
    /* The broker would never take a message that is not persistent out of the store again. */
    JmsMessage stored = *message;
    stored.persistent = true;
    stored.transaction = (ByteSpan){0};
    Buf frame = {0};
    codec_add_stored_message(&frame, &stored, spooler->old_layout);
    Arena *arena = arena_new();
    KahaRecord add = record_on(copy->lane, KAHA_ADD);
    add.message_id = kaha_text(mention_id(arena, copy));
    add.payload = bytes_of(&frame);
    add.priority = message->priority;
    add.priority_supported = copy->lane->prioritized;
    bool spooled = spool_add(spooler, add, error);
    arena_free(arena);
    buf_free(&frame);
    return spooled;
}

/* A source that fails past the last message wanted from it has given all that is needed. */
static bool spool_witness(Spooler *spooler, KahaSource *const *sources, Error *error)
{
    const Witness *witness = (*spooler->next)->copy->witness;
    Arena *arena = arena_new();
    MessageFile file;
    Error failure = {ERROR_FAILED, "it has changed since it was read"};
    bool has_end_marker;
    if (witness->volume)
        kaha_read_journal(sources[witness->broker], &witness->file,
                          (JournalVisitor){spool_batch, ignore_flaw, spooler, .read_holes = true},
                          &has_end_marker, &failure);
    else
        message_file_read(arena, witness->file.path, &file, spool_held, spooler, &failure);
    arena_free(arena);
    return (spooler->next == spooler->end && !ferror(spooler->file)) ||
           FAIL(error, failure.kind, "cannot copy from %s: %s", witness->file.path, failure.text);
}

static int compare_sources(const void *left, const void *right)
{
    const Mention *a = (*(Parcel *const *)left)->copy, *b = (*(Parcel *const *)right)->copy;
    if (a->witness != b->witness)
        return ORDER((uintptr_t)a->witness, (uintptr_t)b->witness);
    return ORDER(a->offset, b->offset);
}

static bool spool_all(const Docket *docket, Ruling *ruling, Composer composer, Error *error)
{
    ARRAY(Parcel *)
    wanted = {xcalloc(ruling->parcels.count + ruling->prepared.count + 1, sizeof(Parcel *)),
              .count = 0};
    FOR_EACH (Parcel, parcel, ruling->parcels)
        wanted.items[wanted.count++] = parcel;
    FOR_EACH (Parcel, parcel, ruling->prepared)
        wanted.items[wanted.count++] = parcel;
    SORT(wanted, compare_sources);

    Spooler spooler = {composer.spool, 0, wanted.items, wanted.items,
                       docket->openwire_version < OPENWIRE_NEW_MESSAGES};
    Parcel **last = wanted.items + wanted.count;
    bool spooled = true;
    while (spooled && spooler.next < last) {
        while (spooler.end < last &&
               (*spooler.end)->copy->witness == (*spooler.next)->copy->witness)
            spooler.end++;
        spooled = spool_witness(&spooler, composer.sources, error);
    }
    free(wanted.items);
    return spooled && (fflush(composer.spool) == 0 || spool_failed(error));
}

/* The files of one volume. After a failure, the calls here do nothing. */

typedef struct {
    Composer composer;
    const Volume *volume;
    Number id;
    size_t file_length;
    Buf file;
    Error *error;
    bool failed;
} Press;

static void end_file(Press *press)
{
    if (press->failed || !press->file.length)
        return;
    kaha_put_end_marker(&press->file);
    press->failed = !press->composer.put(press->composer.context, press->volume, ++press->id,
                                         &press->file, press->error);
    buf_clear(&press->file);
}

/* A batch for each record, so that any later damage takes as little as it can. */
static void put_bytes(Press *press, ByteSpan record)
{
    if (press->file.length + KAHA_BATCH_HEADER_BYTES + record.length + KAHA_MARKER_BYTES >
        press->file_length)
        end_file(press);
    if (!press->failed)
        kaha_put_batch(&press->file, record);
}

static void put_record(Press *press, KahaRecord record)
{
    Buf bytes = {0};
    kaha_put_record(&bytes, &record);
    put_bytes(press, bytes_of(&bytes));
    buf_free(&bytes);
}

static void put_spooled(Press *press, const Parcel *parcel)
{
    if (press->failed)
        return;
    uint8_t *bytes = xreallocarray(NULL, parcel->spooled_bytes, 1);
    if (pread(fileno(press->composer.spool), bytes, parcel->spooled_bytes, parcel->spooled_at) ==
        (ssize_t)parcel->spooled_bytes)
        put_bytes(press, (ByteSpan){bytes, parcel->spooled_bytes});
    else
        press->failed = !spool_failed(press->error);
    free(bytes);
}

/* With no listing to go by, the key is cut at its last colon: client ids often have colons. */
static void add_subscription_info(Buf *frame, const Durable *durable)
{
    Arena *arena = arena_new();
    JmsSubscription subscription = {durable->listed.client_id, durable->listed.name,
                                    durable->listed.topic, durable->listed.selector, false};
    bool converts = durable->info.data && !(durable->recreated && subscription.name) &&
                    codec_read_subscription(arena, durable->info, &subscription);
    if (!converts && !subscription.name) {
        const char *colon = strrchr(durable->key, ':');
        size_t length = colon ? (size_t)(colon - durable->key) : 0;
        subscription.client_id = arena_strndup(arena, durable->key, length);
        subscription.name = colon ? colon + 1 : durable->key;
        subscription.topic = durable->lane->name;
    }
    codec_add_subscription(frame, &subscription, durable->lane->name);
    arena_free(arena);
}

static void put_durable(Press *press, Durable *durable)
{
    Buf frame = {0};
    KahaRecord record = record_on(durable->lane, KAHA_SUBSCRIPTION);
    record.subscription = kaha_text(durable->key);
    record.payload = durable->info;
    if (!record.payload.data || (durable->recreated && durable->listed.name) ||
        openwire_has_old_layout(record.payload)) {
        add_subscription_info(&frame, durable);
        record.payload = bytes_of(&frame);
    }
    put_record(press, record);
    buf_free(&frame);
    durable->written = true;
}

static void put_ack(Press *press, const Parcel *parcel, const Durable *durable)
{
    Arena *arena = arena_new();
    KahaRecord ack = record_on(durable->lane, KAHA_REMOVE);
    ack.message_id = kaha_text(mention_id(arena, parcel->copy));
    ack.subscription = kaha_text(durable->key);
    put_record(press, ack);
    arena_free(arena);
}

/* A subscription is given all that follows its record. So the record goes just before the first
 * message that it lacks, and from there on it acknowledges those that it has had. */
static void put_parcel(Press *press, const Parcel *parcel)
{
    FOR_EACH (Durable *const, durable, parcel->owed_to)
        if (!(*durable)->written)
            put_durable(press, *durable);
    put_spooled(press, parcel);
    size_t owed = 0; /* both lists are in one order */
    FOR_EACH (Durable *const, durable, parcel->copy->lane->durables) {
        if (owed < parcel->owed_to.count && parcel->owed_to.items[owed] == *durable)
            owed++;
        else if ((*durable)->written)
            put_ack(press, parcel, *durable);
    }
}

static void put_empty(Press *press, const Docket *docket, const Lane *lane)
{
    FOR_EACH (Durable *const, durable, lane->durables)
        if ((*durable)->lives && !(*durable)->written)
            put_durable(press, *durable);
    if (lane->kind == DESTINATION_QUEUE && !lane_delivers(lane) && lane_lives(docket, lane)) {
        /* No record creates a queue, but the replay of any ack does. */
        KahaRecord ack = record_on(lane, KAHA_REMOVE);
        ack.message_id = kaha_text("ID:amqtop:0:0:0");
        put_record(press, ack);
    }
}

static void put_prepared(Press *press, Parcels prepared)
{
    const Deal *open = NULL;
    FOR_EACH (const Parcel, parcel, prepared) {
        if (parcel->copy->lane->volume != press->volume)
            continue;
        if (open && open != parcel->copy->deal)
            put_bytes(press, open->prepare);
        open = parcel->copy->deal;
        put_spooled(press, parcel);
    }
    if (open)
        put_bytes(press, open->prepare);
}

static void put_volume(Press *press, const Docket *docket, const Ruling *ruling)
{
    const Volume *volume = press->volume;
    press->id = volume->files.count ? volume->files.items[volume->files.count - 1] : 0;
    press->file_length = volume->file_length < SHORTEST_FILE  ? SHORTEST_FILE
                         : volume->file_length > LONGEST_FILE ? LONGEST_FILE
                                                              : (size_t)volume->file_length;
    size_t first = 0; /* the parcels are in the order of the lanes */
    FOR_EACH (Lane *const, lane, docket->lanes) {
        size_t end = first + (size_t)lane_delivers(*lane);
        if ((*lane)->volume == volume) {
            for (size_t i = first; i < end; i++)
                put_parcel(press, &ruling->parcels.items[i]);
            put_empty(press, docket, *lane);
        }
        first = end;
    }
    put_prepared(press, ruling->prepared);
    end_file(press);
}

bool repair_compose(const Docket *docket, Ruling *ruling, Composer composer, Error *error)
{
    Press press = {composer, .error = error, .failed = !spool_all(docket, ruling, composer, error)};
    FOR_EACH (Volume *const, volume, docket->volumes) {
        press.volume = *volume;
        put_volume(&press, docket, ruling);
    }
    buf_free(&press.file);
    return !press.failed;
}
