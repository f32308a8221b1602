/* A repair's report, as people read it. */
#include "actions/repair/markdown.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/format.h"

typedef struct {
    Buf text;
    Arena *arena;
    const RepairReport *report;
} Sheet;

/* As code, so that a name stays text and an id can be searched for. */
static const char *code(const Sheet *sheet, const char *text)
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
    return buf_finish(&span, sheet->arena);
}

static const char *destination_code(const Sheet *sheet, const RepairDestination *destination)
{
    return code(sheet, destination_address(sheet->arena, destination));
}

static void heading(Sheet *sheet, const char *title, const char *meaning)
{
    buf_printf(&sheet->text, "\n## %s\n\n%s\n\n", title, meaning);
}

static void none_unless(Sheet *sheet, size_t length_before, const char *words)
{
    if (sheet->text.length == length_before)
        buf_printf(&sheet->text, "%s\n", words);
}

static const char *match_text(const Sheet *sheet, Match match)
{
    if (match.kind != MATCH_DIFFERS)
        return match_name(match.kind);
    return arena_printf(sheet->arena, "%" PRId64 " instead", match.opened_with);
}

static void put_total_loss(Sheet *sheet)
{
    const RepairReport *report = sheet->report;
    LossBounds lost = report->merge->lost;
    buf_printf(&sheet->text, "\n**Messages lost: %s.**", bounds_text(sheet->arena, lost));
    if (!known(lost.at_most))
        buf_printf(&sheet->text, " There is no upper bound, since %s.",
                   unbounded_text(report->index));
    if (lost.at_least != lost.at_most)
        buf_printf(
            &sheet->text, " About %s left a trace, and more may not have.",
            format_count(sheet->arena, figure_of(estimated_losses(report->index, report->merge))));
    buf_add_text(&sheet->text, "\n");
}

static void put_destinations(Sheet *sheet)
{
    const RecordIndex *index = sheet->report->index;
    heading(sheet, "Destinations", "Delivered is the sum of the next three columns.");
    buf_add_text(&sheet->text,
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
        buf_printf(&sheet->text, "| %s |", destination_code(sheet, destination));
        for (size_t i = 0; i < COUNT_OF(figures); i++)
            buf_printf(&sheet->text, " %s |", format_count(sheet->arena, figure_of(figures[i])));
        buf_printf(
            &sheet->text, " %s | %s | %s |\n", bounds_text(sheet->arena, counts->bounds),
            format_count(sheet->arena, figure_of(number_add(counts->lost, counts->lost_estimated))),
            destination->kind == DESTINATION_TOPIC ? "by subscription"
                                                   : match_text(sheet, destination->match));
    }
}

static void put_durables(Sheet *sheet)
{
    heading(sheet, "Durable subscriptions",
            "One that was recreated had lost its record, and may be given messages from before it "
            "began.");
    size_t before = sheet->text.length;
    FOR_EACH (RepairDestination *const, destination, sheet->report->index->destinations)
        FOR_EACH (RepairDurable *const, durable, (*destination)->durables)
            if ((*durable)->is_kept)
                buf_printf(&sheet->text, "- %s on %s: %" PRId64 " pending%s; broker's count: %s\n",
                           code(sheet, (*durable)->key), destination_code(sheet, *destination),
                           (*durable)->counts.pending, (*durable)->recreated ? ", recreated" : "",
                           match_text(sheet, (*durable)->match));
    none_unless(sheet, before, "None.");
}

static void put_losses(Sheet *sheet)
{
    heading(sheet, "Losses",
            "A lost message is named by what is left of its record; it may also have been consumed "
            "or rolled back by a record that is gone. Those possibly lost are gaps in a producer's "
            "sequence, which messages that were never stored leave too. A producer's last messages "
            "leave no gap, so compare with the producers' records.");
    size_t before = sheet->text.length;
    FOR_EACH (const Loss, loss, sheet->report->merge->losses)
        buf_printf(&sheet->text, "- %s on %s: %s\n", loss->named ? "Lost" : "Possibly lost",
                   loss->destination ? destination_code(sheet, loss->destination)
                                     : "one of its producer's destinations",
                   code(sheet, loss_text(sheet->arena, loss)));
    none_unless(sheet, before, "No source names any.");
}

static void put_dropped(Sheet *sheet)
{
    heading(sheet, "Dropped ranges", dropped_text(sheet->arena, sheet->report->merge));
    FOR_EACH (RepairStore *const, store, sheet->report->index->stores)
        FOR_EACH (const JournalGap, found, (*store)->gaps)
            if (gap_is_dropped(found))
                buf_printf(&sheet->text, "- %s\n",
                           code(sheet, gap_text(sheet->arena, *store, found)));
}

static void put_transactions(Sheet *sheet)
{
    heading(sheet, "Transactions", "Those that an application may have to look into.");
    size_t before = sheet->text.length;
    FOR_EACH (RepairTransaction *const, tx, sheet->report->index->transactions) {
        const TransactionNote *note = transaction_note(*tx);
        if (note)
            buf_printf(&sheet->text, "- %s %s\n", code(sheet, (*tx)->name), note->text);
    }
    none_unless(sheet, before, "None.");
}

static void put_ids(Sheet *sheet, const IdList *list)
{
    heading(sheet, list->title, list->meaning);
    size_t before = sheet->text.length;
    const RepairDestination *destination = NULL;
    FOR_EACH (const KeptMessage, message, sheet->report->merge->messages) {
        if (!list->has(message))
            continue;
        if (destination != message->copy->destination)
            buf_printf(&sheet->text, "- %s\n", destination_code(sheet, message->copy->destination));
        destination = message->copy->destination;
        buf_printf(&sheet->text, "  - %s\n", code(sheet, ref_id(sheet->arena, message->copy)));
    }
    none_unless(sheet, before, "None.");
}

static void put_list(Sheet *sheet, const char *title, const char *meaning, Strings lines)
{
    heading(sheet, title, meaning);
    FOR_EACH (const char *const, line, lines)
        buf_printf(&sheet->text, "- %s\n", code(sheet, *line));
}

Buf repair_report_markdown(const RepairReport *report)
{
    Sheet sheet = {.arena = arena_new(), .report = report};
    buf_printf(&sheet.text, "# Repair of %s, %s\n\n", code(&sheet, report->pair),
               format_date(sheet.arena, report->at));
    if (report->unverified)
        buf_printf(&sheet.text, "**Not verified:** %s. What follows is the plan.\n",
                   code(&sheet, report->unverified));
    else
        buf_add_text(&sheet.text, "**Verified:** a canary went through, and the witnesses below "
                                  "agree with this report.\n");
    put_total_loss(&sheet);
    if (known(report->index->split_at))
        buf_printf(&sheet.text, "\nTwo brokers wrote to the store from %s.\n",
                   format_date(sheet.arena, report->index->split_at));
    put_destinations(&sheet);
    put_durables(&sheet);
    put_losses(&sheet);
    put_dropped(&sheet);
    put_transactions(&sheet);
    put_list(&sheet, "Witnesses", "What the new store was compared with.", report->cross_checks);
    put_list(&sheet, "Sources", "What was read.", report->sources);
    put_list(&sheet, "Kept files", "Nothing removes these.", report->directories);
    for (size_t i = 0; i < ID_LIST_COUNT; i++)
        put_ids(&sheet, &ID_LISTS[i]);
    arena_free(sheet.arena);
    return sheet.text;
}
