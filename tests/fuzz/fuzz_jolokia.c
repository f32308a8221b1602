/* Jolokia's replies to two polls, and to a browse of a queue. */
#include "probes/jolokia/broker_stats.h"
#include "probes/jolokia/browse.h"
#include "probes/jolokia/inventory.h"
#include "probes/jolokia/jolokia.h"
#include "probes/jolokia/queue_stats.h"
#include "probes/messages/preview.h"
#include "probes/openwire/codec.h"
#include "tests/fuzz/fuzz.h"

static bool was_read(const Reading *reading)
{
    return fuzz_explained(!reading->error.kind, &reading->error);
}

/* The reader keeps a preview in OpenWire, so it has to be fit for that. */
static bool read_preview(void *any, const cJSON *fields, Error *error)
{
    Arena *arena = arena_new();
    JmsMessage message, copy;
    if (preview_read(arena, fields, &message)) {
        CHECK(codec_copy_message(arena, &message, &copy, error));
        *(bool *)any = true;
    }
    arena_free(arena);
    return true;
}

static bool browse_queue(Jolokia *jolokia, const BrokerStats *stats, const Destination *queue)
{
    Error error = {0};
    WallTime sent_at = 0;
    QueueStats queue_stats;
    fuzz_explained(jolokia_read_head_timestamp(jolokia, queue, &sent_at, fuzz_deadline(), &error),
                   &error);
    fuzz_explained(jolokia_read_queue_stats(jolokia, stats, queue, QUEUE_STATS_CURSOR, &queue_stats,
                                            fuzz_deadline(), &error),
                   &error);
    bool any = false;
    JmxBrowse browse = {queue, .visit = read_preview, .context = &any};
    return fuzz_explained(jolokia_browse(jolokia, &browse, fuzz_deadline(), &error), &error) && any;
}

static bool read_lists(Jolokia *jolokia, const BrokerStats *stats)
{
    const Inventory *first =
        jolokia_read_inventory(jolokia, stats, DETAIL_FULL, NULL, fuzz_deadline());
    const Inventory *second = jolokia_read_inventory(
        jolokia, stats, DETAIL_BRIEF, was_read(&first->reading) ? first : NULL, fuzz_deadline());
    shared_release(first);
    bool ok = false;
    FOR_EACH (const Destination, destination, second->destinations)
        if (destination->kind == DESTINATION_QUEUE && str_equal(destination->name, "ActiveMQ.DLQ"))
            ok = browse_queue(jolokia, stats, destination);
    shared_release(second);
    return ok;
}

bool fuzz_one(Arena *arena, ByteSpan input)
{
    (void)arena, (void)input;
    BrokerLogin *login = broker_login_new(&FUZZ_PAIR.brokers->login, (Asker){0});
    Jolokia *jolokia = jolokia_new(FUZZ_PAIR.brokers, login, fuzz_ssh());
    const BrokerStats *first = jolokia_read_stats(jolokia, NULL, fuzz_deadline());
    const BrokerStats *stats = jolokia_read_stats(jolokia, first, fuzz_deadline());
    shared_release(first);
    CHECK(was_read(&stats->reading) || !stats->active_since);
    bool ok = stats->active_since ? read_lists(jolokia, stats) : stats->slave == YES;
    shared_release(stats);
    jolokia_free(jolokia);
    broker_login_free(login);
    return ok;
}
