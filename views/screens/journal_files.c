/* The journal files of one holder, or all of them, and what keeps each. */
#include "probes/base/buf.h"
#include "probes/base/str.h"
#include "views/screens/journal.h"
#include "views/widgets/figures.h"

enum { MOST_NAMED = 3 }; /* holders in a row; the details have all */

typedef struct {
    const ScannedFile *file;
    const char *name;
} FileRow;

static const ScannedFile *file_of(const void *row)
{
    return ((const FileRow *)row)->file;
}

static const char *describe(Arena *arena, const FilePin *pin)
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

#define UNHELD "nothing: the clean-up will delete it"

/* Negated, since a column of figures sorts its largest first. */
static Cell name(const ViewContext *context, const void *row)
{
    (void)context;
    Cell value = cell_text(((const FileRow *)row)->name,
                           file_of(row)->damaged ? STYLE_CRITICAL : STYLE_TEXT);
    value.figure = -(double)file_of(row)->id;
    return value;
}

static Cell used(const ViewContext *context, const void *row)
{
    (void)context;
    return cell_count(file_of(row)->used_bytes);
}

static Cell oldest(const ViewContext *context, const void *row)
{
    WallTime first = UNKNOWN;
    FOR_EACH (const FilePin, pin, file_of(row)->pins)
        if (pin->kind == PIN_MESSAGE && known(pin->oldest) &&
            (!known(first) || pin->oldest < first))
            first = pin->oldest;
    return known(first) ? cell_figure(figures_age(context, first), STYLE_TEXT) : cell_none();
}

static Cell pins(const ViewContext *context, const void *row)
{
    const ScannedFile *file = file_of(row);
    if (!file->pins.count)
        return cell_text(UNHELD, STYLE_FAINT);
    Buf text = {0};
    size_t most = context->height ? MOST_NAMED : SIZE_MAX;
    for (size_t i = 0; i < file->pins.count && i < most; i++)
        buf_printf(&text, "%s%s", i ? "; " : "", describe(context->arena, &file->pins.items[i]));
    if (file->pins.count > most)
        buf_printf(&text, "; and %zu more", file->pins.count - most);
    return cell_text(buf_finish(&text, context->arena), STYLE_TEXT);
}

static const Column COLUMNS[] = {
    {"FILE", COLUMN_FIGURE, 12, 0, name, format_count, "The journal file; red if it is damaged"},
    {"USED", COLUMN_FIGURE, 8, 2, used, format_bytes, "Bytes written to it"},
    {"OLDEST", COLUMN_FIGURE, 8, 1, oldest, format_duration,
     "The age of its oldest pending message"},
    {"HELD BY", COLUMN_TEXT, 44, 0, pins, NULL, "Why the broker's clean-up keeps it"},
};

/* A topic holds what its subscriptions do. */
static bool is_held_by(const StoreScan *scan, const ScannedFile *file, RowId subject)
{
    FOR_EACH (const FilePin, pin, file->pins) {
        const ScannedDestination *destination =
            subject.kind == SCANNED_TOPIC ? scan_destination(scan, pin->name) : NULL;
        if (str_equal(destination ? destination->topic : pin->name, subject.qualifier))
            return true;
    }
    return false;
}

static TableRows rows(const ViewContext *context)
{
    TableRows found = {0};
    const StoreScan *scan = journal_scan_of(context);
    if (!scan)
        return found;
    FOR_EACH (const ScannedFile, file, scan->files) {
        if (context->subject.qualifier && !is_held_by(scan, file, context->subject))
            continue;
        FileRow *row = ARENA_NEW(context->arena, FileRow);
        *row = (FileRow){file, arena_printf(context->arena, "db-%lld.log", (long long)file->id)};
        *ARRAY_PUSH(context->arena, found) = row;
    }
    return found;
}

static RowId row_id(const void *row)
{
    return (RowId){.name = ((const FileRow *)row)->name};
}

static void detail(const ViewContext *context, const void *row, Panel *panel)
{
    Arena *arena = context->arena;
    const ScannedFile *file = file_of(row);
    panel_figure(panel, "used", format_bytes, (double)file->used_bytes);
    if (known(file->compacted_from))
        panel_text(
            panel, "compacted", STYLE_TEXT,
            arena_printf(arena, "it has the acks of db-%lld", (long long)file->compacted_from));
    FOR_EACH (const Flaw, flaw, journal_scan_of(context)->damage)
        if (flaw->file == file->id)
            panel_text(panel, "damage", STYLE_CRITICAL, flaw->text);
    if (!file->pins.count)
        panel_text(panel, "held by", STYLE_FAINT, UNHELD);
    FOR_EACH (const FilePin, pin, file->pins) {
        Line line = line_of(arena, STYLE_TEXT, describe(arena, pin));
        if (known(pin->oldest))
            line_printf(arena, &line, STYLE_LABEL, ", since %s", format_date(arena, pin->oldest));
        panel_add(panel, pin == file->pins.items ? "held by" : "", line);
    }
}

static void page(const ViewContext *context, Page *page)
{
    journal_note_state(context, page);
    page->empty = journal_scan_of(context) ? "There are none." : NULL;
}

const View VIEW_JOURNAL_FILES = {
    .name = "Files",
    .help = "Journal files, and what keeps each. Enter has every holder, and any damage.",
    .page = page,
    VIEW_COLUMNS(COLUMNS),
    .rows = rows,
    .row_id = row_id,
    .detail = detail,
};
