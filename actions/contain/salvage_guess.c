#include "actions/contain/salvage_guess.h"

#include <sys/param.h>

#include "actions/common/browse_limits.h"
#include "actions/common/journals.h"
#include "probes/base/str.h"
#include "probes/checks/roles/split_brain.h"
#include "probes/checks/stores.h"
#include "probes/config/values.h"
#include "probes/model/names.h"

enum {
    BYTES_A_MILLISECOND = 20000, /* that a scan can be expected to read */
    CLOCK_SLACK = 250,
    MODEST_LIMIT = 64 << 20, /* for a broker whose memory limit is not seen */
};

typedef struct {
    Arena *arena;
    WallTime opened_at;
    Number memory_limit;
    Backlogs found;
} Guess;

static Number size_in(Arena *arena, const char *text)
{
    Number bytes = number_parse(text, 10);
    const char *checked = VALUE_SIZE.check(&(RawValue){arena, .text = text}, &(Error){0});
    if (!known(bytes) && checked)
        VALUE_SIZE.store(arena, checked, &bytes);
    return bytes;
}

/* In bytes, or UNKNOWN if the setting is no limit on memory. */
static Number limit_in(Arena *arena, const XmlSetting *setting, Number heap)
{
    if (!setting->value)
        return UNKNOWN;
    if (str_ends(setting->name, "memoryUsage percentOfJvmHeap"))
        return known(heap) ? number_multiply(heap / 100, number_parse(setting->value, 10))
                           : MODEST_LIMIT;
    bool is_limit =
        str_ends(setting->name, "memoryUsage limit") || str_ends(setting->name, " memoryLimit");
    return is_limit ? size_in(arena, setting->value) : UNKNOWN;
}

/* Of the broker and of any queue, since it is not worked out which policy a queue has. */
static Number least_memory_limit(Arena *arena, const Process *process)
{
    const Installation *installation = process ? process->id->installation : NULL;
    Number least = UNKNOWN;
    for (size_t i = 0; installation && i < installation->xml.settings.count; i++) {
        Number limit =
            limit_in(arena, &installation->xml.settings.items[i], installation->heap_limit);
        if (limit > 0)
            least = known(least) ? MIN(least, limit) : limit;
    }
    return known(least) ? least : MODEST_LIMIT;
}

static void add_backlogs(Guess *guess, const StoreScan *scan)
{
    FOR_EACH (const ScannedDestination, destination, scan->destinations) {
        if (destination->kind != SCANNED_QUEUE || !destination->pending)
            continue;
        const char *name = arena_strdup(guess->arena, queue_in_address(destination->name));
        *ARRAY_PUSH(guess->arena, guess->found.queues) = name;
        bool inherited =
            !known(guess->opened_at) || destination->oldest < guess->opened_at - CLOCK_SLACK;
        if (inherited || destination->bytes + destination->pending * BROWSE_MESSAGE_OVERHEAD >
                             guess->memory_limit / 2)
            *ARRAY_PUSH(guess->arena, guess->found.uncached) = name;
    }
}

/* Both hosts list each store. */
static bool holds_queues(const Catalog *catalog, const Store *store)
{
    return store->broker == catalog->stores.items[0].broker && store_has_destinations(store);
}

Backlogs salvage_guess_backlogs(Task *task, size_t broker, const Process *process, Millis limit)
{
    const Catalog *catalog = task->now.snapshot->catalog;
    Number bytes = 0;
    FOR_EACH (const Store, store, catalog->stores)
        bytes += holds_queues(catalog, store) && known(store->used_bytes) ? store->used_bytes : 0;
    Guess guess = {task->arena, store_opening_time(task->now.snapshot, broker, process),
                   least_memory_limit(task->arena, process),
                   .found.known = catalog->stores.count && bytes < limit * BYTES_A_MILLISECOND};
    FOR_EACH (const Store, store, catalog->stores) {
        if (!guess.found.known || !holds_queues(catalog, store))
            continue;
        const StoreScanner *scanner = journals_scan(task, store, &(Error){0});
        if (scanner)
            add_backlogs(&guess, store_scanner_result(scanner));
        guess.found.known = scanner;
    }
    return guess.found;
}
