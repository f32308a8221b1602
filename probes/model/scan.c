#include "probes/model/scan.h"

#include <stdlib.h>

#include "probes/base/str.h"

const char *holder_kind_name(HolderKind kind)
{
    static const char *const NAMES[] = {"message", "subscription", "transaction",
                                        "ack",     "metadata",     "current"};
    return NAMES[kind];
}

const char *tenant_kind_name(TenantKind kind)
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

const Tenant *scan_tenant(const StoreScan *scan, const char *name)
{
    FOR_EACH (const Tenant, tenant, scan->tenants)
        if (str_equal(tenant->name, name))
            return tenant;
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

static void note_tenant(ScanNote *note, const Tenant *tenant)
{
    if (tenant->pending > note->deepest_pending) {
        note->deepest = tenant->name;
        note->deepest_pending = tenant->pending;
    }
    if (tenant->files_held <= note->files_held)
        return;
    note->holder = tenant->name;
    note->files_held = tenant->files_held;
    note->frees_files = tenant->frees_files;
    note->pending = tenant->pending;
    note->oldest = tenant->oldest;
}

static void note_transaction(ScanNote *note, const StoreScan *scan,
                             const OpenTransaction *transaction)
{
    Number files = 0;
    FOR_EACH (const ScannedFile, file, scan->files)
        files += file->id >= transaction->first_file && file->id <= transaction->last_file;
    if (files <= note->files_held)
        return;
    note->holder = transaction->name;
    note->files_held = files;
    note->frees_files = note->pending = note->oldest = UNKNOWN;
}

ScanNote scan_note(const StoreScan *scan)
{
    ScanNote note = {scan->path, scan->scanned_at, (Number)scan->files.count, .oldest = UNKNOWN};
    FOR_EACH (const Tenant, tenant, scan->tenants)
        if (tenant->kind != TENANT_TOPIC)
            note_tenant(&note, tenant);
    FOR_EACH (const OpenTransaction, transaction, scan->transactions)
        note_transaction(&note, scan, transaction);
    return note;
}
