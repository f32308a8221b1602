#include "actions/repair/markdown.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/format.h"

typedef struct {
    Buf text;
    size_t section_start;
    Arena *arena;
    const RepairReport *report;
} Document;

/* Formats `text` as code, so that a name is not taken for markup and an id can be searched for. */
static const char *code(const Document *doc, const char *text)
{
    Buf span = {0};
    buf_add_text(&span, "`");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        at += is_c1;
        if (is_c1 || *at < ' ' || strchr("`|\x7f", *at))
            buf_printf(&span, "\\x%02x", *at);
        else
            buf_add(&span, at, 1);
    }
    buf_add_text(&span, "`");
    return buf_finish(&span, doc->arena);
}

static const char *destination_code(const Document *doc, const RepairDestination *destination)
{
    return code(doc, repair_destination_address(doc->arena, destination));
}

static void heading(Document *doc, const char *title, const char *meaning)
{
    buf_printf(&doc->text, "\n## %s\n\n%s\n\n", title, meaning);
    doc->section_start = doc->text.length;
}

/* Adds `words` if nothing has been added since the heading. */
static void if_empty(Document *doc, const char *words)
{
    if (doc->text.length == doc->section_start)
        buf_printf(&doc->text, "%s\n", words);
}

static const char *match_text(const Document *doc, Match match)
{
    if (match.kind != MATCH_DIFFERS)
        return match_name(match.kind);
    return arena_printf(doc->arena, "%" PRId64 " instead", match.opened_with);
}

static void put_total_loss(Document *doc)
{
    const RepairReport *report = doc->report;
    LossBounds lost = report->merge->lost;
    buf_printf(&doc->text, "\n**Messages lost: %s.**", bounds_text(doc->arena, lost));
    if (!known(lost.at_most))
        buf_printf(&doc->text, " There is no upper bound, since %s.",
                   unbounded_text(report->index));
    if (lost.at_least != lost.at_most)
        buf_printf(
            &doc->text, " About %s left a trace, and more may not have.",
            format_count(doc->arena, figure_of(estimated_losses(report->index, report->merge))));
    buf_add_text(&doc->text, "\n");
}

static void put_destinations(Document *doc)
{
    const RecordIndex *index = doc->report->index;
    heading(doc, "Destinations", "Delivered is the sum of the next three columns.");
    buf_add_text(&doc->text,
                 "| Destination | Delivered | Intact | From a copy | From memory | Possibly twice "
                 "| Acknowledged | Uncommitted | Lost | Estimated lost | Broker's count |\n"
                 "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|\n");
    FOR_EACH (RepairDestination *const, each, index->destinations) {
        const RepairDestination *destination = *each;
        const MergeCounts *counts = &destination->counts;
        if (!destination_is_reported(index, destination))
            continue;
        const Number figures[] = {messages_to_deliver(destination),
                                  counts->intact,
                                  counts->from_copy,
                                  counts->from_memory,
                                  counts->maybe_duplicate,
                                  counts->acknowledged,
                                  counts->uncommitted};
        buf_printf(&doc->text, "| %s |", destination_code(doc, destination));
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            buf_printf(&doc->text, " %s |", format_count(doc->arena, figure_of(figures[i])));
        buf_printf(&doc->text, " %s | %s | %s |\n", bounds_text(doc->arena, counts->bounds),
                   format_count(doc->arena,
                                figure_of(number_add(counts->lost_known, counts->lost_estimated))),
                   destination->kind == DESTINATION_TOPIC ? "by subscription"
                                                          : match_text(doc, destination->match));
    }
}

static void put_durables(Document *doc)
{
    heading(doc, "Durable subscriptions",
            "A recreated subscription had lost its record, and may be given messages from before "
            "it began.");
    FOR_EACH (RepairDestination *const, destination, doc->report->index->destinations)
        FOR_EACH (RepairDurable *const, durable, (*destination)->durables)
            if ((*durable)->is_kept)
                buf_printf(&doc->text, "- %s on %s: %" PRId64 " pending%s; broker's count: %s\n",
                           code(doc, (*durable)->key), destination_code(doc, *destination),
                           (*durable)->counts.pending, (*durable)->recreated ? ", recreated" : "",
                           match_text(doc, (*durable)->match));
    if_empty(doc, "None.");
}

static void put_losses(Document *doc)
{
    heading(doc, "Losses",
            "A lost message is identified by what is left of its record. It may also have been "
            "consumed or rolled back by a record that is gone. Possibly lost messages are gaps in "
            "a producer's sequence; a message that was never stored also leaves a gap. A "
            "producer's last messages leave no gap, so compare with the producers' records.");
    FOR_EACH (const Loss, loss, doc->report->merge->losses)
        buf_printf(&doc->text, "- %s on %s: %s\n", loss->is_known ? "Lost" : "Possibly lost",
                   loss->destination ? destination_code(doc, loss->destination)
                                     : "one of its producer's destinations",
                   code(doc, loss_text(doc->arena, loss)));
    if_empty(doc, "No source identifies a lost message.");
}

static void put_dropped(Document *doc)
{
    heading(doc, "Dropped ranges", dropped_text(doc->arena, doc->report->merge));
    FOR_EACH (RepairStore *const, store, doc->report->index->stores)
        FOR_EACH (const JournalGap, gap, (*store)->gaps)
            if (gap_is_dropped(gap))
                buf_printf(&doc->text, "- %s\n", code(doc, gap_text(doc->arena, *store, gap)));
}

static void put_transactions(Document *doc)
{
    heading(doc, "Transactions", "Transactions that an application team may have to check.");
    FOR_EACH (RepairTransaction *const, tx, doc->report->index->transactions) {
        const TransactionNote *note = transaction_note(*tx);
        if (note)
            buf_printf(&doc->text, "- %s %s\n", code(doc, (*tx)->name), note->text);
    }
    if_empty(doc, "None.");
}

static void put_ids(Document *doc, const IdList *list)
{
    heading(doc, list->title, list->meaning);
    const RepairDestination *destination = NULL;
    FOR_EACH (const KeptMessage, message, doc->report->merge->messages) {
        if (!list->has(message))
            continue;
        if (destination != message->ref->destination)
            buf_printf(&doc->text, "- %s\n", destination_code(doc, message->ref->destination));
        destination = message->ref->destination;
        buf_printf(&doc->text, "  - %s\n", code(doc, ref_id(doc->arena, message->ref)));
    }
    if_empty(doc, "None.");
}

static void put_list(Document *doc, const char *title, const char *meaning, Strings lines)
{
    heading(doc, title, meaning);
    FOR_EACH (const char *const, line, lines)
        buf_printf(&doc->text, "- %s\n", code(doc, *line));
}

Buf repair_report_markdown(const RepairReport *report)
{
    Document doc = {.arena = arena_new(), .report = report};
    buf_printf(&doc.text, "# Repair of %s, %s\n\n", code(&doc, report->pair),
               format_date(doc.arena, report->at));
    if (report->unverified)
        buf_printf(&doc.text, "**Not verified:** %s. What follows is the plan.\n",
                   code(&doc, report->unverified));
    else
        buf_add_text(&doc.text, "**Verified:** a canary went through, and the cross-checks below "
                                "agree with this report.\n");
    put_total_loss(&doc);
    if (known(report->index->split_at))
        buf_printf(&doc.text, "\nTwo brokers wrote to the store from %s.\n",
                   format_date(doc.arena, report->index->split_at));
    put_destinations(&doc);
    put_durables(&doc);
    put_losses(&doc);
    put_dropped(&doc);
    put_transactions(&doc);
    put_list(&doc, "Cross-checks", "What the new store was compared with.", report->cross_checks);
    put_list(&doc, "Sources", "What was read.", report->sources);
    put_list(&doc, "Backups", "These directories stay until you run `amqtop remove-backups`.",
             report->directories);
    for (size_t i = 0; i < ID_LIST_COUNT; i++)
        put_ids(&doc, &ID_LISTS[i]);
    arena_free(doc.arena);
    return doc.text;
}
