#include "probes/model/scan.h"

#include <stdlib.h>

#include "probes/base/str.h"

const char *pin_kind_name(PinKind kind)
{
    static const char *const NAMES[] = {"message", "subscription", "transaction",
                                        "ack",     "metadata",     "current"};
    return NAMES[kind];
}

const char *scanned_kind_name(ScannedKind kind)
{
    static const char *const NAMES[] = {"queue", "topic", "subscription"};
    return NAMES[kind];
}

const char *flaw_kind_name(FlawKind kind)
{
    static const char *const NAMES[] = {"checksum", "unreadable",   "overwritten", "cut",
                                        "missing",  "half-written", "leftover"};
    return NAMES[kind];
}

const ScannedDestination *scan_destination(const StoreScan *scan, const char *name)
{
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        if (str_equal(destination->name, name))
            return destination;
    return NULL;
}

static int compare_id(const void *id, const void *file)
{
    Number left = *(const Number *)id, right = ((const ScannedFile *)file)->id;
    return (left > right) - (left < right);
}

const ScannedFile *scan_file(const StoreScan *scan, Number id)
{
    if (!scan->files.count)
        return NULL;
    return bsearch(&id, scan->files.items, scan->files.count, sizeof(ScannedFile), compare_id);
}

static void note_destination(ScanSummary *note, const ScannedDestination *destination)
{
    if (destination->pending > note->deepest_pending) {
        note->deepest = destination->name;
        note->deepest_pending = destination->pending;
    }
    if (destination->files_pinned <= note->files_pinned)
        return;
    note->holder = destination->name;
    note->files_pinned = destination->files_pinned;
    note->frees_files = destination->frees_files;
    note->pending = destination->pending;
    note->oldest = destination->oldest;
}

static void note_transaction(ScanSummary *note, const StoreScan *scan,
                             const OpenTransaction *transaction)
{
    Number files = 0;
    FOR_EACH (const ScannedFile, file, scan->files)
        files += file->id >= transaction->first_file && file->id <= transaction->last_file;
    if (files <= note->files_pinned)
        return;
    note->holder = transaction->name;
    note->files_pinned = files;
    note->frees_files = note->pending = note->oldest = UNKNOWN;
}

ScanSummary scan_summarize(const StoreScan *scan)
{
    ScanSummary note = {scan->path, scan->scanned_at, (Number)scan->files.count, .oldest = UNKNOWN};
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        if (destination->kind != SCANNED_TOPIC)
            note_destination(&note, destination);
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        note_transaction(&note, scan, transaction);
    return note;
}
