#include "probes/model/scan.h"

#include "probes/base/sort.h"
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
    return ORDER(*(const Number *)id, ((const ScannedFile *)file)->id);
}

const ScannedFile *scan_file(const StoreScan *scan, Number id)
{
    return FIND(&id, scan->files, compare_id);
}

static void summarize_destination(ScanSummary *summary, const ScannedDestination *destination)
{
    if (destination->pending > summary->deepest_pending) {
        summary->deepest = destination->name;
        summary->deepest_pending = destination->pending;
    }
    if (destination->files_pinned <= summary->files_pinned)
        return;
    summary->holder = destination->name;
    summary->files_pinned = destination->files_pinned;
    summary->frees_files = destination->frees_files;
    summary->pending = destination->pending;
    summary->oldest = destination->oldest;
}

static void summarize_transaction(ScanSummary *summary, const StoreScan *scan,
                                  const OpenTransaction *transaction)
{
    Number files = 0;
    FOR_EACH (const ScannedFile, file, scan->files)
        files += file->id >= transaction->first_file && file->id <= transaction->last_file;
    if (files <= summary->files_pinned)
        return;
    summary->holder = transaction->name;
    summary->files_pinned = files;
    summary->frees_files = summary->pending = summary->oldest = UNKNOWN;
}

ScanSummary scan_summarize(const StoreScan *scan)
{
    ScanSummary summary = {scan->path, scan->scanned_at, (Number)scan->files.count,
                           .oldest = UNKNOWN};
    FOR_EACH (const ScannedDestination, destination, scan->destinations)
        if (destination->kind != SCANNED_TOPIC)
            summarize_destination(&summary, destination);
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        summarize_transaction(&summary, scan, transaction);
    return summary;
}
