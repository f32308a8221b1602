#include "actions/repair/report.h"

#include <inttypes.h>

#include "probes/base/format.h"
#include "probes/base/str.h"

static bool is_maybe_duplicate(const KeptMessage *message)
{
    return message->maybe_duplicate;
}

static bool has_unknown_consumers(const KeptMessage *message)
{
    return message->consumers_unknown;
}

static bool is_late(const KeptMessage *message)
{
    return message->overtaken && (message_is_resent(message) || message->maybe_duplicate);
}

static bool is_unconfirmed(const KeptMessage *message)
{
    return message->ref->tx && message->ref->tx->may_have_committed;
}

static bool is_of_partial_transaction(const KeptMessage *message)
{
    return message->sent_in && message->sent_in->may_be_partial;
}

const IdList ID_LISTS[ID_LIST_COUNT] = {
    {"resent", "Re-sent",
     "The store had lost these messages, and a backup or a broker's memory had them. Each is "
     "delivered once, under its own id. It is placed by the time it was sent: each producer's "
     "order is kept, and the order between producers may have changed.",
     message_is_resent},
    {"possible_duplicates", "Possibly delivered twice",
     "No source shows these messages as acknowledged, but an acknowledgement may have been "
     "destroyed.",
     is_maybe_duplicate},
    {"consumers_unknown", "On a broker whose consumers are not known",
     "A broker that stopped before its counters were read had these messages. Nothing shows a "
     "consumer on that broker, but if it had one and every acknowledgement was overwritten, the "
     "oldest are delivered twice.",
     has_unknown_consumers},
    {"out_of_order", "Out of order",
     "These messages arrive after a later message of the same producer has been consumed.",
     is_late},
    {"unconfirmed", "Possibly never committed",
     "These messages were sent in a transaction whose commit or rollback may have been destroyed.",
     is_unconfirmed},
    {"in_partial_transactions", "From transactions that may be incomplete",
     "These messages were sent in a transaction that may have had more messages, which are lost.",
     is_of_partial_transaction},
};

const TransactionNote *transaction_note(const RepairTransaction *tx)
{
    static const TransactionNote PREPARED = {"prepared",
                                             "is still prepared, for its manager to finish"};
    static const TransactionNote UNCONFIRMED = {"unconfirmed",
                                                "has no known outcome; it is delivered"};
    static const TransactionNote PARTIAL = {"maybe-partial",
                                            "was committed, and may have lost messages"};
    if (tx->outcome == TX_PREPARED)
        return &PREPARED;
    if (tx->may_have_committed)
        return tx->delivered ? &UNCONFIRMED : NULL;
    return tx->may_be_partial ? &PARTIAL : NULL;
}

const char *match_name(MatchKind kind)
{
    static const char *const NAMES[] = {
        [MATCH_UNCHECKED] = "unchecked", [MATCH_DIFFERS] = "differs",  [MATCH_ABSENT] = "missing",
        [MATCH_IN_USE] = "in use",       [MATCH_EXACT] = "as planned",
    };
    return NAMES[kind];
}

bool destination_is_reported(const RecordIndex *index, const RepairDestination *destination)
{
    return destination_is_kept(index, destination) || destination->counts.lost_known ||
           destination->counts.lost_estimated || destination->counts.bounds.at_least ||
           destination->counts.prepared ||
           (destination->counts.acknowledged && !destination->removed);
}

static const char *file_name(Arena *arena, const JournalGap *gap)
{
    return arena_printf(arena, "db-%" PRId64 ".log", pos_file(gap->pos));
}

const char *gap_text(Arena *arena, const RepairStore *store, const JournalGap *gap)
{
    const char *name = file_name(arena, gap);
    if (!str_equal(store->directory, "."))
        name = arena_printf(arena, "%s/%s", store->directory, name);
    if (!known(gap->bytes))
        return arena_printf(arena, "%s: %s", name, gap->reason);
    Number from = pos_offset(gap->pos);
    return arena_printf(arena, "%s, offsets %" PRId64 "..%" PRId64 ": %s", name, from,
                        from + gap->bytes - 1, gap->reason);
}

const char *loss_text(Arena *arena, const Loss *loss)
{
    Buf text = {0};
    buf_add_text(&text, loss->producer);
    if (known(loss->first))
        buf_printf(&text, ":%" PRId64, loss->first);
    if (loss->last != loss->first)
        buf_printf(&text, " to :%" PRId64, loss->last);
    if (known(loss->from))
        buf_printf(&text, ", after %s", format_date(arena, loss->from));
    if (known(loss->to))
        buf_printf(&text, ", before %s", format_date(arena, loss->to));
    return buf_finish(&text, arena);
}

const char *bounds_text(Arena *arena, LossBounds bounds)
{
    const char *least = format_count(arena, figure_of(bounds.at_least));
    if (!known(bounds.at_most))
        return bounds.at_least ? arena_printf(arena, "%s or more", least) : "an unknown number";
    if (bounds.at_least == bounds.at_most)
        return bounds.at_most ? least : "none";
    return arena_printf(arena, "%s to %s", least, format_count(arena, figure_of(bounds.at_most)));
}

Number estimated_losses(const RecordIndex *index, const MergeResult *merge)
{
    Number sum = merge->lost_unattributed;
    FOR_EACH (RepairDestination *const, destination, index->destinations)
        sum = number_add(sum, number_add((*destination)->counts.lost_known,
                                         (*destination)->counts.lost_estimated));
    return known(merge->lost.at_most) && sum > merge->lost.at_most ? merge->lost.at_most : sum;
}

const char *unbounded_text(const RecordIndex *index)
{
    if (!index->contested)
        return "nothing shows how much of the journal is gone";
    if (index->has_scheduler)
        return "nothing counts the delayed messages that the brokers' schedulers had";
    if (!index->exported)
        return "no single run of `amqtop contain` has both brokers' counters";
    if (index->restarted[SIDE_SURVIVOR] || index->restarted[SIDE_LOSER])
        return "a broker restarted, and its counters began again";
    return "the brokers' last counters could not all be read, or do not add up";
}

const char *dropped_text(Arena *arena, const MergeResult *merge)
{
    if (!merge->damaged_bytes)
        return "No bytes of the stores' journals are dropped.";
    return arena_printf(arena, "%s of the old journals, enough for about %s of average size.",
                        format_bytes(arena, figure_of(merge->damaged_bytes)),
                        format_plural(arena, merge->damaged_messages, "message"));
}

/* JSON */

static void put_match(JsonOut *out, Match match)
{
    bool counted = match.kind == MATCH_EXACT || match.kind == MATCH_DIFFERS;
    json_put_text(out, "comparison", match_name(match.kind));
    json_put_number(out, "opened_with", counted ? match.opened_with : UNKNOWN);
}

static void put_bounds(JsonOut *out, LossBounds bounds)
{
    json_put_number(out, "lost_at_least", bounds.at_least);
    json_put_number(out, "lost_at_most", bounds.at_most);
}

static void put_durables(JsonOut *out, const RepairDestination *destination)
{
    json_begin_array(out, "subscriptions");
    FOR_EACH (RepairDurable *const, each, destination->durables) {
        const RepairDurable *durable = *each;
        if (!durable->is_kept)
            continue;
        json_begin_object(out, NULL);
        json_put_text(out, "name", durable->key);
        json_put_number(out, "pending", durable->counts.pending);
        json_put_flag(out, "recreated", tristate(durable->recreated));
        put_match(out, durable->match);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_destination(JsonOut *out, Arena *arena, const RepairDestination *destination)
{
    const MergeCounts *counts = &destination->counts;
    json_begin_object(out, NULL);
    json_put_text(out, "name", repair_destination_address(arena, destination));
    json_put_number(out, "deliver", messages_to_deliver(destination));
    json_put_number(out, "intact", counts->intact);
    json_put_number(out, "only_in_copy", counts->from_copy);
    json_put_number(out, "only_in_memory", counts->from_memory);
    json_put_number(out, "maybe_twice", counts->maybe_duplicate);
    json_put_number(out, "consumers_unknown", counts->consumers_unknown);
    json_put_number(out, "acknowledged", counts->acknowledged);
    json_put_number(out, "uncommitted", counts->uncommitted);
    json_put_number(out, "prepared", counts->prepared);
    json_put_number(out, "lost_known", counts->lost_known);
    json_put_number(out, "lost_estimated", counts->lost_estimated);
    put_bounds(out, counts->bounds);
    if (destination->kind == DESTINATION_TOPIC)
        put_durables(out, destination);
    else
        put_match(out, destination->match);
    json_end_object(out);
}

static void put_range(JsonOut *out, Arena *arena, const RepairStore *store, const JournalGap *gap)
{
    json_begin_object(out, NULL);
    json_put_text(out, "store", store->directory);
    json_put_text(out, "file", file_name(arena, gap));
    json_put_number(out, "offset", pos_offset(gap->pos));
    json_put_number(out, "bytes", gap->bytes);
    json_put_text(out, "reason", gap->reason);
    json_end_object(out);
}

static void put_loss(JsonOut *out, Arena *arena, const Loss *loss)
{
    json_begin_object(out, NULL);
    json_put_text(out, "destination",
                  loss->destination ? repair_destination_address(arena, loss->destination) : NULL);
    json_put_flag(out, "known", tristate(loss->is_known));
    json_put_text(out, "producer", loss->producer);
    json_put_number(out, "first_sequence", loss->first);
    json_put_number(out, "last_sequence", loss->last);
    json_put_time(out, "after", loss->from);
    json_put_time(out, "before", loss->to);
    json_end_object(out);
}

void repair_put_summary(JsonOut *out, const RecordIndex *index, const MergeResult *merge)
{
    Arena *arena = arena_new();
    put_bounds(out, merge->lost);
    json_put_number(out, "lost_estimated", estimated_losses(index, merge));
    json_begin_array(out, "destinations");
    FOR_EACH (RepairDestination *const, destination, index->destinations)
        if (destination_is_reported(index, *destination))
            put_destination(out, arena, *destination);
    json_end_array(out);
    json_begin_array(out, "dropped");
    FOR_EACH (RepairStore *const, store, index->stores)
        FOR_EACH (const JournalGap, gap, (*store)->gaps)
            if (gap_is_dropped(gap))
                put_range(out, arena, *store, gap);
    json_end_array(out);
    json_put_number(out, "dropped_bytes", merge->damaged_bytes);
    json_put_number(out, "dropped_messages_estimated", merge->damaged_messages);
    json_begin_array(out, "losses");
    FOR_EACH (const Loss, loss, merge->losses)
        put_loss(out, arena, loss);
    json_end_array(out);
    arena_free(arena);
}

/* {"queue://orders": ["ID:...", ...], ...} */
static void put_ids(JsonOut *out, Arena *arena, const IdList *list, KeptMessages messages)
{
    const RepairDestination *destination = NULL;
    json_begin_object(out, list->key);
    FOR_EACH (const KeptMessage, message, messages) {
        if (!list->has(message))
            continue;
        if (destination && destination != message->ref->destination)
            json_end_array(out);
        if (destination != message->ref->destination)
            json_begin_array(out, repair_destination_address(arena, message->ref->destination));
        destination = message->ref->destination;
        json_put_text(out, NULL, ref_id(arena, message->ref));
    }
    if (destination)
        json_end_array(out);
    json_end_object(out);
}

static void put_transactions(JsonOut *out, const RecordIndex *index)
{
    json_begin_object(out, "transactions");
    FOR_EACH (RepairTransaction *const, tx, index->transactions) {
        const TransactionNote *note = transaction_note(*tx);
        if (note)
            json_put_text(out, (*tx)->name, note->key);
    }
    json_end_object(out);
}

Buf repair_report_json(const RepairReport *report)
{
    Arena *arena = arena_new();
    JsonOut out = {.multiline_depth = 3};
    json_begin_object(&out, NULL);
    json_put_number(&out, "schema", REPAIR_REPORT_VERSION);
    json_put_text(&out, "pair", report->pair);
    json_put_time(&out, "at", report->at);
    json_put_flag(&out, "verified", tristate(!report->unverified));
    json_put_text(&out, "not_verified_because", report->unverified);
    json_put_texts(&out, "witnesses", report->cross_checks);
    json_put_time(&out, "split_at", report->index->split_at);
    json_put_texts(&out, "sources", report->sources);
    json_put_texts(&out, "kept_in", report->directories);
    repair_put_summary(&out, report->index, report->merge);
    put_transactions(&out, report->index);
    for (size_t i = 0; i < ID_LIST_COUNT; i++)
        put_ids(&out, arena, &ID_LISTS[i], report->merge->messages);
    json_end_object(&out);
    buf_add_text(&out.text, "\n");
    arena_free(arena);
    return out.text;
}
