#include "views/output/journal_print.h"

#include "probes/base/shared.h"
#include "views/output/print.h"
#include "views/screens/journal.h"
#include "views/screens/journal_map.h"

enum { MAP_LINES = 20 };

static void print_store(Printer *printer, const ScanProgress *progress)
{
    const Catalog *empty_catalog = SHARED_NEW(Catalog);
    Snapshot at_scan = {.wall_at = progress->scan->scanned_at, .catalog = empty_catalog};
    ViewContext context = {
        arena_new(),           &VIEW_JOURNAL,    .snapshot = &at_scan,   .live = &at_scan,
        .job_value = progress, .job_done = true, .width = printer->width};
    Panel map = journal_map(&context, progress->scan, MAP_LINES),
          facts = panel_new(context.arena, "Store");
    line_add(context.arena, &map.title, STYLE_LABEL, ": ");
    line_append(context.arena, &map.title, map.corner);
    map.corner = (Line){0};
    journal_add_facts(&facts, progress->scan);
    print_panel(printer, &map);
    print_table(printer, &context, SIZE_MAX);
    context.view = &VIEW_JOURNAL_FILES;
    print_table(printer, &context, SIZE_MAX);
    print_panel(printer, &facts);
    arena_free(context.arena);
    shared_release(empty_catalog);
}

void journal_print_text(FILE *out, const ScanProgress *const *stores, size_t count)
{
    Printer printer = printer_for(out);
    for (size_t i = 0; i < count; i++)
        print_store(&printer, stores[i]);
}

static void put_flaws(JsonOut *out, const char *key, Flaws flaws)
{
    json_begin_array(out, key);
    FOR_EACH (const Flaw, flaw, flaws) {
        json_begin_object(out, NULL);
        json_put_text(out, "kind", flaw_kind_name(flaw->kind));
        json_put_number(out, "file", flaw->file);
        json_put_number(out, "offset", flaw->offset);
        json_put_number(out, "length", flaw->length);
        json_put_text(out, "text", flaw->text);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_destination(JsonOut *out, const ScannedDestination *destination)
{
    json_begin_object(out, NULL);
    json_put_text(out, "name", destination->name);
    json_put_text(out, "kind", scanned_kind_name(destination->kind));
    json_put_text(out, "topic", destination->topic);
    json_put_number(out, "pending", destination->pending);
    json_put_number(out, "bytes", destination->bytes);
    json_put_time(out, "oldest", destination->oldest);
    json_put_number(out, "holds_files", destination->files_pinned);
    json_put_number(out, "frees_files", destination->frees_files);
    json_put_number(out, "ack_bytes", destination->ack_bytes);
    json_end_object(out);
}

static void put_pin(JsonOut *out, const FilePin *pin)
{
    json_begin_object(out, NULL);
    json_put_text(out, "kind", pin_kind_name(pin->kind));
    json_put_text(out, "name", pin->name);
    json_put_number(out, "count", pin->count);
    json_put_time(out, "oldest", pin->oldest);
    if (pin->kind == PIN_ACK) {
        json_put_number(out, "acks_for", pin->acks_for);
        json_put_number(out, "cause", pin->cause);
    }
    json_end_object(out);
}

static void put_file(JsonOut *out, const ScannedFile *file)
{
    json_begin_object(out, NULL);
    json_put_number(out, "id", file->id);
    json_put_number(out, "bytes", file->bytes);
    json_put_number(out, "used_bytes", file->used_bytes);
    json_put_number(out, "compacted_from", file->compacted_from);
    json_begin_array(out, "holders");
    FOR_EACH (const FilePin, pin, file->pins)
        put_pin(out, pin);
    json_end_array(out);
    json_end_object(out);
}

static void put_transactions(JsonOut *out, const StoreScan *scan)
{
    json_begin_array(out, "transactions");
    FOR_EACH (const OpenTransaction, transaction, scan->transactions) {
        json_begin_object(out, NULL);
        json_put_text(out, "name", transaction->name);
        json_put_flag(out, "prepared", tristate(transaction->prepared));
        json_put_number(out, "adds", transaction->adds);
        json_put_number(out, "acks", transaction->acks);
        json_put_number(out, "first_file", transaction->first_file);
        json_put_number(out, "last_file", transaction->last_file);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_openings(JsonOut *out, const StoreScan *scan)
{
    json_begin_array(out, "openings");
    FOR_EACH (const StoreOpening, opening, scan->openings) {
        json_begin_object(out, NULL);
        json_put_number(out, "file", opening->file);
        json_put_number(out, "offset", opening->offset);
        json_put_text(out, "date", opening->date);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_rebuild(JsonOut *out, const StoreScan *scan)
{
    json_begin_object(out, "rebuild");
    json_put_text(out, "problem", scan->rebuild_problem);
    json_put_flag(out, "complete", tristate(scan->rebuild_known));
    json_begin_array(out, "changes");
    FOR_EACH (const RebuildChange, change, scan->rebuild_changes) {
        json_begin_object(out, NULL);
        json_put_text(out, "name", change->name);
        json_put_number(out, "now", change->now);
        json_put_number(out, "rebuilt", change->rebuilt);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static void put_store(JsonOut *out, const StoreScan *scan)
{
    json_begin_object(out, NULL);
    json_put_text(out, "directory", scan->directory);
    json_put_text(out, "path", scan->path);
    json_put_number(out, "bytes_read", scan->bytes_read);
    json_put_number(out, "files_cached", scan->files_cached);
    json_put_text(out, "index_problem", scan->index_problem);
    json_put_number(out, "openwire_version", scan->openwire_version);
    json_put_text(out, "version_problem", scan->version_problem);
    json_put_number(out, "batches", scan->batches);
    json_put_number(out, "unchecked_batches", scan->unchecked_batches);
    put_flaws(out, "damage", scan->damage);
    put_flaws(out, "remarks", scan->harmless_flaws);
    json_put_texts(out, "two_writers", scan->two_writers);
    json_begin_array(out, "destinations");
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        put_destination(out, destination);
    json_end_array(out);
    json_begin_array(out, "files");
    FOR_EACH (const ScannedFile, file, scan->files)
        put_file(out, file);
    json_end_array(out);
    put_transactions(out, scan);
    put_openings(out, scan);
    put_rebuild(out, scan);
    json_end_object(out);
}

void journal_print_json(FILE *out, const ScanProgress *const *stores, size_t count,
                        const char *error)
{
    JsonOut json = json_document_begin(4);
    json_put_text(&json, "error", error);
    if (count) {
        json_begin_array(&json, "stores");
        for (size_t i = 0; i < count; i++)
            put_store(&json, stores[i]->scan);
        json_end_array(&json);
    } else {
        json_put_null(&json, "stores");
    }
    json_document_print(out, &json);
}
