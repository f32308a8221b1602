#include "probes/messages/browse_limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/checks/mkahadb.h"

enum { CEILING_PERCENT = 90 }; /* of the broker's memory limit; at 100% all producers block */

enum { DEFAULT_HIGH_WATER_PERCENT = 70 };

/* A queue takes all its settings from one entry, which the broker picks as it picks a store. */
bool browse_read_policy(const BrokerXml *xml, const char *queue, QueueStats *stats)
{
    Arena *arena = arena_new();
    StoreFilters entries = {0};
    FOR_EACH (const XmlSetting, setting, xml->settings) {
        const char *pattern = str_after(setting->name, "policyEntry[queue=");
        size_t length = pattern ? strcspn(pattern, "]") : 0;
        if (pattern && str_equal(pattern + length, "]"))
            *ARRAY_PUSH(arena, entries) =
                (StoreFilter){DESTINATION_QUEUE, .pattern = arena_strndup(arena, pattern, length)};
    }
    const StoreFilter *entry = mkahadb_choose(entries, DESTINATION_QUEUE, queue, &(bool){false});
    const char *name = arena_printf(arena, "policyEntry%s cursorMemoryHighWaterMark",
                                    entry ? arena_printf(arena, "[queue=%s]", entry->pattern) : "");
    bool is_read = true;
    FOR_EACH (const XmlSetting, setting, xml->settings)
        if (str_equal(setting->name, name) && (is_read = setting->value != NULL))
            stats->high_water_percent = (int)MAX(1, MIN(strtol(setting->value, NULL, 10), 100));
    arena_free(arena);
    return is_read;
}

int browse_high_water(const QueueStats *stats)
{
    return stats->high_water_percent ? stats->high_water_percent : DEFAULT_HIGH_WATER_PERCENT;
}

static bool is_all_loaded(const QueueStats *stats)
{
    return stats->cache_enabled == YES || stats->unpaged == 0;
}

/* A full cursor pages in nothing more, unless memory is freed. A consumer could free some at any
 * moment. If the whole broker is full, so could a consumer of any other queue. */
bool browse_stays_in_memory(const QueueStats *stats)
{
    return is_all_loaded(stats) ||
           (stats->cursor_has_space == NO && stats->consumers == 0 &&
            known(stats->broker_memory_percent) && stats->broker_memory_percent < 100);
}

/* Estimates how many bytes a browse adds to the broker's memory. NAN if unknown. */
static double growth_of(const QueueStats *stats)
{
    double used = figure_of(stats->memory_bytes), depth = figure_of(stats->depth);
    double space = figure_of(stats->memory_limit) * browse_high_water(stats) / 100 - used;
    if (is_all_loaded(stats) || stats->cursor_has_space == NO || depth <= 0 || space <= 0)
        return 0;
    double each = figure_of(stats->stored_bytes) / depth + BROWSE_MESSAGE_OVERHEAD;
    double page = each * (double)(stats->page_size > 0 ? stats->page_size : BROWSE_DEFAULT_PAGE);
    /* fmin() ignores a NAN, so with unknown sizes the browse is assumed to fill all free space. */
    double at_most = isnan(page) ? space : ceil(space / page) * page;
    return isnan(at_most) ? NAN : fmax(fmin(depth * each - used, at_most), 0);
}

const char *browse_overload(Arena *arena, const QueueStats *stats)
{
    double growth = growth_of(stats), now = figure_of(stats->broker_memory_percent);
    double then = now + 100 * growth / figure_of(stats->broker_memory_limit);
    if (growth == 0)
        return NULL;
    if (isnan(then))
        return "the broker does not report how much memory it has left";
    if (then >= CEILING_PERCENT)
        return arena_printf(arena,
                            "browsing would take the broker's memory from %s to about %s, "
                            "and at 100%% flow control blocks every producer",
                            format_percent(arena, now), format_percent(arena, fmin(then, 100)));
    if (stats->flow_control != NO &&
        figure_of(stats->memory_bytes) + growth >= figure_of(stats->memory_limit))
        return arena_printf(arena,
                            "browsing would fill the queue's memory limit of %s, and flow "
                            "control would block its producers",
                            format_bytes(arena, figure_of(stats->memory_limit)));
    return NULL;
}

bool browse_may_mark_redelivered(const BrokerXml *xml)
{
    return xml->routing.marks_redelivered.count || xml->adapter == ADAPTER_UNKNOWN;
}

bool browse_loads_broker(const QueueStats *stats)
{
    double growth = growth_of(stats);
    double noticeable = figure_of(stats->broker_memory_limit) * BROWSE_NOTICEABLE_PERCENT / 100;
    Arena *arena = arena_new();
    bool loads = growth != 0 && (!(growth < noticeable) || browse_overload(arena, stats));
    arena_free(arena);
    return loads;
}

static Number increase(Number before, Number after)
{
    return known(before) && after >= before ? after - before : 0;
}

static bool looks_capped(const BrowseOutcome *browsed)
{
    return !browsed->past_cap && browsed->count == BROWSE_DEFAULT_CAP;
}

static bool is_complete(const BrowseOutcome *browsed)
{
    const QueueStats *before = &browsed->before, *after = &browsed->after;
    Number arrived = increase(before->enqueued, after->enqueued);
    Number left = increase(before->dequeued, after->dequeued);
    /* The oldest messages come first, unless new ones with a higher priority overtake them. */
    if (browsed->count >= before->depth + (before->prioritized == YES ? arrived : 0))
        return true;
    /* The dequeued messages may be the browsed ones, so they do not rule out a cap. */
    if (!browsed->past_cap)
        return after->depth == 0;
    return browsed->count + left >= before->depth && known(after->unpaged) &&
           after->unpaged <= arrived;
}

static const char *likely_cause(const BrowseOutcome *browsed)
{
    if (browsed->after.cursor_has_space == NO && !looks_capped(browsed))
        return "its memory limit allows no more";
    if (browsed->past_cap)
        return "it did not page the rest in, or an open transaction has taken them";
    if (!looks_capped(browsed) && increase(browsed->before.dequeued, browsed->after.dequeued))
        return "consumers took the rest meanwhile, or a <policyEntry>'s maxBrowsePageSize cut the "
               "browse short";
    return looks_capped(browsed) ? "a <policyEntry> caps browsing (maxBrowsePageSize)"
                                 : "a <policyEntry>'s maxBrowsePageSize or a memory limit cut the "
                                   "browse short, or an open transaction has taken them";
}

const char *browse_shortfall(Arena *arena, const BrowseOutcome *browsed)
{
    if (browsed->before.depth < 0)
        return "the queue's depth is unknown, so there may be more";
    if (is_complete(browsed))
        return NULL;
    return arena_printf(
        arena, "the broker returned %s of %s: %s", format_count(arena, (double)browsed->count),
        format_plural(arena, browsed->before.depth, "message"), likely_cause(browsed));
}

JmsMessage browse_readdress(const JmsMessage *message, const char *queue)
{
    JmsMessage used = *message;
    used.destination = jms_queue(queue);
    return used;
}
