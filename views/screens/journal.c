/* A store's destinations and subscriptions, by the journal files that they hold. */
#include "views/screens/journal.h"

#include <math.h>

#include "probes/base/str.h"
#include "views/widgets/figures.h"
#include "views/widgets/glyph.h"

enum { MOST_LISTED = 20, GAUGE_WIDTH = 20, LINES_A_MAP_LINE = 8, EVERY_FILE = -1 };

/* The first row stands for the whole store, and has no tenant. */
typedef struct {
    const StoreScan *scan;
    const ScannedDestination *destination;
} ScannedRow;

const StoreScan *journal_scan_of(const ViewContext *context)
{
    const ScanProgress *progress = context->job_value;
    return progress ? progress->scan : NULL;
}

static const ScannedDestination *destination_of(const void *row)
{
    return ((const ScannedRow *)row)->destination;
}

static const StoreScan *scan_of(const void *row)
{
    return ((const ScannedRow *)row)->scan;
}

static Cell letter(const ViewContext *context, const void *row)
{
    const ScannedDestination *destination = destination_of(row);
    if (!destination || !destination->files_pinned || destination->kind == SCANNED_TOPIC)
        return cell_text("", STYLE_TEXT);
    char sign = journal_letter(scan_of(row), destination->name);
    return cell_text(arena_printf(context->arena, "%c", sign), journal_letter_style(sign));
}

static Cell name(const ViewContext *context, const void *row)
{
    (void)context;
    const ScannedDestination *destination = destination_of(row);
    return destination ? cell_text(destination->name, STYLE_TEXT)
                       : cell_text("every file", STYLE_LABEL);
}

static Cell pending(const ViewContext *context, const void *row)
{
    (void)context;
    return destination_of(row) ? cell_count(destination_of(row)->pending) : cell_none();
}

static Cell oldest(const ViewContext *context, const void *row)
{
    const ScannedDestination *destination = destination_of(row);
    if (!destination || !destination->pending)
        return cell_none();
    return cell_figure(figures_age(context, destination->oldest), STYLE_TEXT);
}

static Cell holds(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_count(destination_of(row) ? destination_of(row)->files_pinned
                                          : (Number)scan_of(row)->files.count);
}

static Cell frees(const ViewContext *context, const void *row)
{
    (void)context;
    return destination_of(row) ? cell_figure((double)destination_of(row)->frees_files, STYLE_GOOD)
                               : cell_none();
}

static Cell size(const ViewContext *context, const void *row)
{
    (void)context;
    return destination_of(row) ? cell_count(destination_of(row)->bytes) : cell_none();
}

static Cell acks(const ViewContext *context, const void *row)
{
    (void)context;
    return destination_of(row) ? cell_count(destination_of(row)->ack_bytes) : cell_none();
}

static const Column COLUMNS[] = {
    {"MAP", COLUMN_TEXT, 3, 0, letter, NULL,
     "Its letter in the map; in lower case, acks that it keeps"},
    {"HOLDER", COLUMN_NAME, 28, 0, name, NULL, "A queue, a topic, or a durable subscription"},
    {"PENDING", COLUMN_FIGURE, 9, 1, pending, format_count, "Its messages in the store"},
    {"OLDEST", COLUMN_FIGURE, 8, 2, oldest, format_duration, "The age of the oldest"},
    {"HOLDS", COLUMN_FIGURE, 6, 0, holds, format_count,
     "Files with its messages or its record, and those whose acks they keep"},
    {"FREES", COLUMN_FIGURE, 6, 0, frees, format_count,
     "Files that would go if it alone were emptied, or the subscription removed"},
    {"SIZE", COLUMN_FIGURE, 8, 4, size, format_bytes, "Bytes of its messages"},
    {"ACKS", COLUMN_FIGURE, 8, 3, acks, format_bytes, "Bytes that emptying it would write"},
};

static void add_row(const ViewContext *context, TableRows *rows,
                    const ScannedDestination *destination)
{
    ScannedRow *row = ARENA_NEW(context->arena, ScannedRow);
    *row = (ScannedRow){journal_scan_of(context), destination};
    *ARRAY_PUSH(context->arena, *rows) = row;
}

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    const StoreScan *scan = journal_scan_of(context);
    if (!scan)
        return found;
    add_row(context, &found, NULL);
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        add_row(context, &found, destination);
    return found;
}

static RowId row_id(const void *row)
{
    const ScannedDestination *destination = destination_of(row);
    return destination
               ? (RowId){destination->name, destination->name, .kind = (int)destination->kind}
               : (RowId){"every file", .kind = EVERY_FILE};
}

/* The label goes beside the first of a list. */
static void add_listed(Panel *panel, const char *label, bool first, Style style, const char *text)
{
    panel_text(panel, first ? label : "", style, text);
}

static void add_flaws(Panel *panel, const char *label, Style style, Flaws flaws)
{
    FOR_EACH (const Flaw, flaw, flaws)
        add_listed(panel, label, flaw == flaws.items, style, flaw->text);
}

static void add_transactions(Panel *panel, const StoreScan *scan)
{
    Arena *arena = panel->arena;
    FOR_EACH (const OpenTransaction, it, scan->transactions)
        add_listed(panel, "transactions", it == scan->transactions.items, STYLE_WARNING,
                   arena_printf(arena, "%s, %s with %s and %s, in db-%lld to db-%lld", it->name,
                                it->prepared ? "prepared" : "open",
                                format_plural(arena, it->adds, "message"),
                                format_plural(arena, it->acks, "ack"), (long long)it->first_file,
                                (long long)it->last_file));
}

static void add_openings(Panel *panel, const StoreScan *scan)
{
    size_t count = scan->openings.count;
    for (size_t i = 0; i < count && i < MOST_LISTED; i++) {
        const StoreOpening *opening = &scan->openings.items[count - 1 - i];
        add_listed(
            panel, "opened", !i, STYLE_TEXT,
            arena_printf(panel->arena, "%s, in db-%lld", opening->date, (long long)opening->file));
    }
    if (count > MOST_LISTED)
        panel_text(panel, "", STYLE_LABEL,
                   arena_printf(panel->arena, "and %zu times before", count - MOST_LISTED));
}

void journal_add_facts(Panel *panel, const StoreScan *scan)
{
    panel_text(panel, "path", STYLE_TEXT, scan->path);
    if (!scan->damage.count)
        panel_text(panel, "damage", scan->unchecked_batches ? STYLE_UNKNOWN : STYLE_GOOD,
                   scan->unchecked_batches ? "none found" : "none");
    add_flaws(panel, "damage", STYLE_CRITICAL, scan->damage);
    if (scan->unchecked_batches)
        panel_text(panel, "not checked", STYLE_UNKNOWN,
                   arena_printf(panel->arena,
                                "%s of %s batches have no checksum (checksumJournalFiles), so "
                                "damage inside their messages cannot be found",
                                format_count(panel->arena, (double)scan->unchecked_batches),
                                format_count(panel->arena, (double)scan->batches)));
    if (scan->version_problem)
        panel_text(panel, "unreadable", STYLE_CRITICAL, scan->version_problem);
    FOR_EACH (const char *, sign, scan->two_writers)
        add_listed(panel, "two writers?", sign == scan->two_writers.items, STYLE_CRITICAL, *sign);
    add_flaws(panel, "remarks", STYLE_WARNING, scan->harmless_flaws);
    if (scan->index_problem)
        panel_text(
            panel, "index", STYLE_UNKNOWN,
            arena_printf(panel->arena,
                         "not compared, so deleted queues may show and missing files not: %s",
                         scan->index_problem));
    add_transactions(panel, scan);
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes)
        add_listed(panel, "on a rebuild", change == scan->rebuild_changes.items, STYLE_LABEL,
                   change->text);
    add_openings(panel, scan);
    panel_text(panel, "scan", STYLE_LABEL,
               arena_printf(panel->arena, "read %s; %s from the cache",
                            format_bytes(panel->arena, (double)scan->bytes_read),
                            format_plural(panel->arena, scan->files_cached, "file")));
}

static void detail(const ViewContext *context, const void *row, Panel *panel)
{
    const ScannedDestination *destination = destination_of(row);
    if (!destination) {
        journal_add_facts(panel, scan_of(row));
        return;
    }
    Arena *arena = context->arena;
    if (destination->topic)
        panel_text(panel, "topic", STYLE_TEXT, destination->topic);
    panel_count(panel, "pending", destination->pending);
    panel_figure(panel, "size", format_bytes, (double)destination->bytes);
    if (destination->pending)
        panel_text(panel, "oldest", STYLE_TEXT,
                   known(destination->oldest) ? format_date(arena, destination->oldest) : NULL);
    panel_text(panel, "holds", STYLE_TEXT, format_plural(arena, destination->files_pinned, "file"));
    panel_text(panel, "frees", STYLE_TEXT,
               arena_printf(arena, "%s if it alone is %s",
                            format_plural(arena, destination->frees_files, "file"),
                            destination->kind == SCANNED_SUBSCRIPTION ? "removed" : "emptied"));
    if (destination->ack_bytes)
        panel_text(panel, "writes", STYLE_TEXT,
                   arena_printf(arena, "about %s of acks in doing so",
                                format_bytes(arena, (double)destination->ack_bytes)));
}

static void note_progress(const ViewContext *context, Page *page, const ScanProgress *progress)
{
    Arena *arena = context->arena;
    Line line = line_of(arena, STYLE_LABEL, "Reading the journals; Esc cancels. ");
    if (progress && progress->total) {
        int full = (int)(GAUGE_WIDTH * progress->done / progress->total);
        line_repeat(arena, &line, STYLE_ACCENT, glyph(GLYPH_GAUGE_FULL), full);
        line_repeat(arena, &line, STYLE_FAINT, glyph(GLYPH_GAUGE_EMPTY), GAUGE_WIDTH - full);
        line_printf(arena, &line, STYLE_LABEL, " %s of %s",
                    format_bytes(arena, (double)progress->done),
                    format_bytes(arena, (double)progress->total));
    }
    lines_add(arena, &page->notes, line);
}

void journal_note_state(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    const ScanProgress *progress = context->job_value;
    const StoreScan *scan = journal_scan_of(context);
    if (progress && progress->error.kind)
        page_note(context, page, STYLE_UNKNOWN, progress->error.text);
    else if (!scan)
        note_progress(context, page, progress);
    if (!scan || !context->height)
        return;
    line_printf(arena, &page->summary, STYLE_LABEL, "scanned %s ago",
                format_duration(arena, fmax(figures_age(context, scan->scanned_at), 0)));
    if (scan->damage.count)
        page_note(context, page, STYLE_CRITICAL,
                  arena_printf(arena, "Damaged in %s%s; %s",
                               format_plural(arena, (Number)scan->damage.count, "place"),
                               scan->two_writers.count ? ", as by two writers" : "",
                               scan->damage.items[0].text));
}

static void page(const ViewContext *context, Page *page)
{
    const StoreScan *scan = journal_scan_of(context);
    journal_note_state(context, page);
    if (scan && context->height)
        *ARRAY_PUSH(context->arena, page->panels) =
            journal_map(context, scan, context->height / LINES_A_MAP_LINE + 1);
}

static JobRequest job(const ViewContext *context)
{
    return (JobRequest){&JOB_SCAN, context->subject.broker, context->subject.qualifier};
}

const View VIEW_JOURNAL = {
    .name = "Journal",
    .title = "Holders",
    .help = "What keeps the store's journal files, one character each in the map. Enter lists a "
            "holder's files; d on every file has the damage and the openings; r scans again.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 4,
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
    .job = job,
    .child = &VIEW_JOURNAL_FILES,
};
