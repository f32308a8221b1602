/* The Journal view: a store's destinations and subscriptions, and the files that each pins. */
#include "views/screens/journal.h"

#include <math.h>

#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "probes/model/names.h"
#include "views/screens/destination.h"
#include "views/screens/journal_map.h"
#include "views/widgets/figures.h"

enum {
    MAX_STARTS_LISTED = 20,
    MAX_PINS_IN_ROW = 3, /* a file's details list all its pins */
    PROGRESS_WIDTH = 20,
    SCREEN_ROWS_PER_MAP_LINE = 8,
    EVERY_FILE = -1, /* the RowId kind of the row that stands for the whole store */
};

#define WHOLE_STORE "(the whole store)"

/* The first row stands for the whole store, and its `destination` is NULL. */
typedef struct {
    const StoreScan *scan;
    const ScannedDestination *destination;
} ScannedRow;

static const StoreScan *current_scan(const ViewContext *context)
{
    const ScanProgress *progress = context->job_value;
    return progress ? progress->scan : NULL;
}

static const ScannedDestination *destination_of(ViewRow row)
{
    return ((const ScannedRow *)row.item)->destination;
}

static const StoreScan *scan_of(ViewRow row)
{
    return ((const ScannedRow *)row.item)->scan;
}

static Cell letter(ViewRow row)
{
    const ScannedDestination *destination = destination_of(row);
    if (!destination || !destination->files_pinned || destination->kind == SCANNED_TOPIC)
        return cell_text("", STYLE_TEXT);
    char sign = journal_letter(scan_of(row), destination->name);
    return cell_text(arena_printf(row.context->arena, "%c", sign), journal_letter_style(sign));
}

static Cell name(ViewRow row)
{
    const ScannedDestination *destination = destination_of(row);
    return destination ? cell_text(destination->name, STYLE_TEXT)
                       : cell_text(WHOLE_STORE, STYLE_LABEL);
}

static Cell pending(ViewRow row)
{
    return destination_of(row) ? cell_count(destination_of(row)->pending) : cell_none();
}

static Cell oldest(ViewRow row)
{
    const ScannedDestination *destination = destination_of(row);
    if (!destination || !destination->pending)
        return cell_none();
    return cell_figure(figures_age(row.context, destination->oldest), STYLE_TEXT);
}

static Cell pinned(ViewRow row)
{
    return cell_count(destination_of(row) ? destination_of(row)->files_pinned
                                          : (Number)scan_of(row)->files.count);
}

static Cell frees(ViewRow row)
{
    return destination_of(row) ? cell_figure((double)destination_of(row)->frees_files, STYLE_GOOD)
                               : cell_none();
}

static Cell size(ViewRow row)
{
    return destination_of(row) ? cell_count(destination_of(row)->bytes) : cell_none();
}

static Cell acks(ViewRow row)
{
    return destination_of(row) ? cell_count(destination_of(row)->ack_bytes) : cell_none();
}

static const Column COLUMNS[] = {
    {"MAP", COLUMN_TEXT, 3, 0, letter, NULL,
     "The letter in the map. Lower case marks a file that is pinned only by acks"},
    {"NAME", COLUMN_NAME, 28, 0, name, NULL, "A queue, a topic, or a durable subscription"},
    {"PENDING", COLUMN_FIGURE, 9, 1, pending, format_count, "Unacknowledged messages in the store"},
    {"OLDEST", COLUMN_FIGURE, 8, 2, oldest, format_duration,
     "The age of the oldest pending message"},
    {"PINS", COLUMN_FIGURE, 6, 0, pinned, format_count,
     "Journal files with its pending messages or subscription record, and the later files that "
     "have acks for those files"},
    {"FREES", COLUMN_FIGURE, 6, 0, frees, format_count,
     "Journal files that would be deleted if only this destination were emptied, or this "
     "subscription removed"},
    {"SIZE", COLUMN_FIGURE, 8, 4, size, format_bytes, "The size of the pending messages"},
    {"ACKS", COLUMN_FIGURE, 8, 3, acks, format_bytes,
     "The size of the acks that emptying the destination would write"},
};

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    const StoreScan *scan = current_scan(context);
    if (!scan)
        return found;
    ROWS_ADD_COPY(context->arena, found, ((ScannedRow){scan, NULL}));
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        ROWS_ADD_COPY(context->arena, found, ((ScannedRow){scan, destination}));
    return found;
}

static RowId row_id(const void *row)
{
    const ScannedDestination *destination = ((const ScannedRow *)row)->destination;
    if (!destination)
        return (RowId){WHOLE_STORE, .kind = EVERY_FILE};
    return (RowId){destination->name, destination->name, .kind = (int)destination->kind};
}

/* A scan knows a subscription only by its key, which the broker's list turns into its two names. */
static Target target(const ViewContext *context, RowId row)
{
    const char *queue = row.kind == SCANNED_QUEUE ? queue_in_address(row.name) : NULL;
    if (queue)
        return destination_target(context,
                                  (RowId){queue, NULL, DESTINATION_QUEUE, context->subject.broker});
    FOR_EACH (const SubscriptionRow, listed, context->live->catalog->subscriptions)
        if (row.kind == SCANNED_SUBSCRIPTION &&
            subscription_has_key(listed->subscription, row.name))
            return (Target){OPERAND_SUBSCRIPTION, listed->subscription->client_id,
                            .qualifier = listed->subscription->name};
    return (Target){0};
}

static void add_flaws(Panel *panel, const char *label, Style style, Flaws flaws)
{
    FOR_EACH (const Flaw, flaw, flaws)
        panel_text(panel, flaw == flaws.items ? label : "", style, flaw->text);
}

static void add_transactions(Panel *panel, const StoreScan *scan)
{
    Arena *arena = panel->arena;
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        panel_printf(panel, transaction == scan->transactions.items ? "transactions" : "",
                     STYLE_WARNING, "%s, %s with %s and %s, in db-%lld to db-%lld",
                     transaction->name, transaction->prepared ? "prepared" : "open",
                     format_plural(arena, transaction->adds, "message"),
                     format_plural(arena, transaction->acks, "ack"),
                     (long long)transaction->first_file, (long long)transaction->last_file);
}

static void add_starts(Panel *panel, const StoreScan *scan)
{
    size_t count = scan->openings.count;
    for (size_t i = 0; i < count && i < MAX_STARTS_LISTED; i++) {
        const StoreOpening *opening = &scan->openings.items[count - 1 - i];
        panel_printf(panel, i ? "" : "opened", STYLE_TEXT, "%s, in db-%lld", opening->date,
                     (long long)opening->file);
    }
    if (count > MAX_STARTS_LISTED)
        panel_printf(panel, "", STYLE_LABEL, "and %zu times before", count - MAX_STARTS_LISTED);
}

void journal_add_facts(Panel *panel, const StoreScan *scan)
{
    Arena *arena = panel->arena;
    panel_text(panel, "path", STYLE_TEXT, scan->path);
    if (!scan->damage.count)
        panel_text(panel, "damage", scan->unchecked_batches ? STYLE_UNKNOWN : STYLE_GOOD,
                   scan->unchecked_batches ? "none found" : "none");
    add_flaws(panel, "damage", STYLE_CRITICAL, scan->damage);
    if (scan->unchecked_batches)
        panel_printf(panel, "not checked", STYLE_UNKNOWN,
                     "%s of %s batches have no checksum (checksumJournalFiles), so "
                     "damage inside their messages cannot be found",
                     format_count(arena, (double)scan->unchecked_batches),
                     format_count(arena, (double)scan->batches));
    panel_optional(panel, "unreadable", STYLE_CRITICAL, scan->version_problem);
    panel_list(panel, "two writers?", STYLE_CRITICAL, scan->two_writers);
    add_flaws(panel, "remarks", STYLE_WARNING, scan->harmless_flaws);
    if (scan->index_problem)
        panel_printf(panel, "index", STYLE_UNKNOWN,
                     "not compared, so deleted queues may be listed, and missing "
                     "journal files may go unnoticed: %s",
                     scan->index_problem);
    add_transactions(panel, scan);
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes)
        panel_text(panel, change == scan->rebuild_changes.items ? "on a rebuild" : "", STYLE_LABEL,
                   change->text);
    add_starts(panel, scan);
    panel_printf(panel, "scan", STYLE_LABEL, "read %s; %s from the cache",
                 format_bytes(arena, (double)scan->bytes_read),
                 format_plural(arena, scan->files_cached, "file"));
}

static void detail(ViewRow row, Panel *panel)
{
    const ScannedDestination *destination = destination_of(row);
    if (!destination) {
        journal_add_facts(panel, scan_of(row));
        return;
    }
    Arena *arena = row.context->arena;
    panel_optional(panel, "topic", STYLE_TEXT, destination->topic);
    panel_count(panel, "pending", destination->pending);
    panel_figure(panel, "size", format_bytes, (double)destination->bytes);
    if (destination->pending)
        panel_text(panel, "oldest", STYLE_TEXT,
                   known(destination->oldest) ? format_date(arena, destination->oldest) : NULL);
    panel_text(panel, "pins", STYLE_TEXT, format_plural(arena, destination->files_pinned, "file"));
    panel_printf(panel, "frees", STYLE_TEXT, "%s if it alone is %s",
                 format_plural(arena, destination->frees_files, "file"),
                 destination->kind == SCANNED_SUBSCRIPTION ? "removed" : "emptied");
    if (destination->ack_bytes)
        panel_printf(panel, "writes", STYLE_TEXT, "about %s of acks in doing so",
                     format_bytes(arena, (double)destination->ack_bytes));
}

static void note_progress(const ViewContext *context, Page *page, const ScanProgress *progress)
{
    Arena *arena = context->arena;
    Line line = line_of(arena, STYLE_LABEL, "Reading the journals; Esc cancels. ");
    if (progress && progress->total) {
        double fraction = (double)progress->done / (double)progress->total;
        line_append(arena, &line,
                    chart_progress_bar(arena, fraction, STYLE_ACCENT, PROGRESS_WIDTH));
        line_printf(arena, &line, STYLE_LABEL, " %s of %s",
                    format_bytes(arena, (double)progress->done),
                    format_bytes(arena, (double)progress->total));
    }
    lines_add(arena, &page->notes, line);
}

static void note_scan_state(const ViewContext *context, Page *page)
{
    Arena *arena = context->arena;
    const ScanProgress *progress = context->job_value;
    const StoreScan *scan = current_scan(context);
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
                               scan->two_writers.count ? ", possibly by two writers" : "",
                               scan->damage.items[0].text));
}

static void page(const ViewContext *context, Page *page)
{
    const StoreScan *scan = current_scan(context);
    note_scan_state(context, page);
    if (scan && context->height)
        *ARRAY_PUSH(context->arena, page->panels) =
            journal_map(context, scan, context->height / SCREEN_ROWS_PER_MAP_LINE + 1);
}

static JobRequest job(const ViewContext *context)
{
    return (JobRequest){&JOB_SCAN, context->subject.broker, .subject = context->subject.qualifier};
}

static bool has_messages(const Snapshot *snapshot, RowId subject)
{
    const Store *store = catalog_store(snapshot->catalog, subject.broker, subject.qualifier);
    return !store || store->kind != STORE_SCHEDULER;
}

const View VIEW_JOURNAL = {
    .name = "Journal",
    .title = "Destinations",
    .help = "What pins the store's journal files. The map has one character for each file. Enter "
            "lists the files that a row pins. d on the row " WHOLE_STORE " shows damage and broker "
            "starts. r scans again.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .sort = 4,
    .rows = rows,
    .row_id = row_id,
    .target = target,
    .detail = detail,
    .job = job,
    .applies = has_messages,
    .children = VIEWS(&VIEW_JOURNAL_FILES),
};

/* The Files view: the journal files that one destination pins, or all of them. */

typedef struct {
    const ScannedFile *file;
    const char *name;
} FileRow;

static const ScannedFile *file_of(ViewRow row)
{
    return ((const FileRow *)row.item)->file;
}

static const char *describe_pin(Arena *arena, const FilePin *pin)
{
    switch (pin->kind) {
    case PIN_MESSAGE:
        return arena_printf(arena, "%s of %s", format_plural(arena, pin->count, "message"),
                            pin->name);
    case PIN_SUBSCRIPTION:
        return arena_printf(arena, "the record of %s", pin->name);
    case PIN_TRANSACTION:
        return arena_printf(arena, "transaction %s", pin->name);
    case PIN_ACK:
        return pin->cause == pin->acks_for
                   ? arena_printf(arena, "acks for db-%lld: %s", (long long)pin->cause, pin->name)
                   : arena_printf(arena, "acks for db-%lld, back to db-%lld: %s",
                                  (long long)pin->acks_for, (long long)pin->cause, pin->name);
    case PIN_METADATA:
        return arena_printf(arena, "the broker's latest %s", pin->name);
    default:
        return arena_printf(arena, "current: %s", pin->name);
    }
}

#define NOT_PINNED "nothing: the clean-up will delete it"

/* The sort key is the negated file id, because a column of figures sorts the largest first. */
static Cell file_name(ViewRow row)
{
    Cell cell = cell_text(((const FileRow *)row.item)->name,
                          file_of(row)->damaged ? STYLE_CRITICAL : STYLE_TEXT);
    cell.figure = -(double)file_of(row)->id;
    return cell;
}

static Cell file_used(ViewRow row)
{
    return cell_count(file_of(row)->used_bytes);
}

static Cell file_oldest(ViewRow row)
{
    WallTime first = UNKNOWN;
    FOR_EACH (const FilePin, pin, file_of(row)->pins)
        if (pin->kind == PIN_MESSAGE && known(pin->oldest) &&
            (!known(first) || pin->oldest < first))
            first = pin->oldest;
    return known(first) ? cell_figure(figures_age(row.context, first), STYLE_TEXT) : cell_none();
}

static Cell file_pins(ViewRow row)
{
    const ScannedFile *file = file_of(row);
    if (!file->pins.count)
        return cell_text(NOT_PINNED, STYLE_FAINT);
    Buf text = {0};
    size_t max_pins = row.context->height ? MAX_PINS_IN_ROW : SIZE_MAX;
    for (size_t i = 0; i < file->pins.count && i < max_pins; i++)
        buf_printf(&text, "%s%s", i ? "; " : "",
                   describe_pin(row.context->arena, &file->pins.items[i]));
    if (file->pins.count > max_pins)
        buf_printf(&text, "; and %zu more", file->pins.count - max_pins);
    return cell_text(buf_finish(&text, row.context->arena), STYLE_TEXT);
}

static const Column FILE_COLUMNS[] = {
    {"FILE", COLUMN_FIGURE, 12, 0, file_name, format_count,
     "The journal file; red if it is damaged"},
    {"USED", COLUMN_FIGURE, 8, 2, file_used, format_bytes, "Bytes written to the file"},
    {"OLDEST", COLUMN_FIGURE, 8, 1, file_oldest, format_duration,
     "The age of the oldest pending message in the file"},
    {"PINNED BY", COLUMN_TEXT, 44, 0, file_pins, NULL,
     "Why the broker's clean-up cannot delete the file"},
};

/* A topic pins the files that its subscriptions pin. */
static bool is_pinned_by(const StoreScan *scan, const ScannedFile *file, RowId subject)
{
    FOR_EACH (const FilePin, pin, file->pins) {
        const ScannedDestination *destination =
            subject.kind == SCANNED_TOPIC ? scan_destination(scan, pin->name) : NULL;
        if (str_equal(destination ? destination->topic : pin->name, subject.qualifier))
            return true;
    }
    return false;
}

static TableRows file_rows(const ViewContext *context)
{
    TableRows found = {0};
    const StoreScan *scan = current_scan(context);
    if (!scan)
        return found;
    FOR_EACH (const ScannedFile, file, scan->files) {
        if (context->subject.qualifier && !is_pinned_by(scan, file, context->subject))
            continue;
        FileRow row = {file, arena_printf(context->arena, "db-%lld.log", (long long)file->id)};
        ROWS_ADD_COPY(context->arena, found, row);
    }
    return found;
}

static RowId file_row_id(const void *row)
{
    return (RowId){.name = ((const FileRow *)row)->name};
}

/* An action applies to the destination whose files are listed. */
static Target file_target(const ViewContext *context, RowId row)
{
    (void)row;
    ViewContext outer = *context;
    outer.subject = context->outer_subject;
    return target(&outer, context->subject);
}

static void file_detail(ViewRow row, Panel *panel)
{
    Arena *arena = row.context->arena;
    const ScannedFile *file = file_of(row);
    panel_figure(panel, "used", format_bytes, (double)file->used_bytes);
    if (known(file->compacted_from))
        panel_printf(panel, "compacted", STYLE_TEXT, "contains the acks of db-%lld",
                     (long long)file->compacted_from);
    FOR_EACH (const Flaw, flaw, current_scan(row.context)->damage)
        if (flaw->file == file->id)
            panel_text(panel, "damage", STYLE_CRITICAL, flaw->text);
    if (!file->pins.count)
        panel_text(panel, "pinned by", STYLE_FAINT, NOT_PINNED);
    FOR_EACH (const FilePin, pin, file->pins) {
        Line line = line_of(arena, STYLE_TEXT, describe_pin(arena, pin));
        if (known(pin->oldest))
            line_printf(arena, &line, STYLE_LABEL, ", since %s", format_date(arena, pin->oldest));
        panel_add(panel, pin == file->pins.items ? "pinned by" : "", line);
    }
}

static void file_page(const ViewContext *context, Page *page)
{
    note_scan_state(context, page);
    page->empty = current_scan(context) ? "There are none." : NULL;
}

const View VIEW_JOURNAL_FILES = {
    .name = "Files",
    .help = "Journal files, and what pins each. Enter shows all of a file's pins, and any damage.",
    .page = file_page,
    VIEW_COLUMNS(FILE_COLUMNS),
    .rows = file_rows,
    .row_id = file_row_id,
    .target = file_target,
    .detail = file_detail,
};
