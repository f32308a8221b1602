/* Backups matter where removing them would add much to the free space. A gigabyte does on a disk
 * that is nearly full, and a terabyte may not on a large file server. */
#include "probes/checks/findings/backups.h"

#include "probes/base/str.h"
#include "probes/model/backups.h"

typedef struct {
    const ListedBackup *oldest, *largest;
    const char *host;
    Number count, bytes;
} DiskUse;

typedef ARRAY(DiskUse) DiskUses;

/* Both hosts list the backups on a shared disk. */
static bool is_counted(const BackupList *earlier, const ListedBackup *backup)
{
    for (size_t i = 0; earlier && i < earlier->backups.count; i++)
        if (str_equal(earlier->backups.items[i].name, backup->name))
            return true;
    return false;
}

static void add_backups(CheckRun *run, DiskUses *uses, const char *host, const BackupList *list,
                        const BackupList *earlier)
{
    FOR_EACH (const ListedBackup, backup, list->backups) {
        if (is_counted(earlier, backup) || backup->own_bytes < 0)
            continue;
        DiskUse *use = NULL;
        FOR_EACH (DiskUse, other, *uses)
            if (other->host == host && str_equal(other->oldest->filesystem, backup->filesystem))
                use = other;
        if (!use)
            *(use = ARRAY_PUSH(run->arena, *uses)) = (DiskUse){backup, backup, host, 0, 0};
        use->count++;
        use->bytes = number_add(use->bytes, backup->own_bytes);
        use->oldest = backup->made_at < use->oldest->made_at ? backup : use->oldest;
        use->largest = backup->own_bytes > use->largest->own_bytes ? backup : use->largest;
    }
    FOR_EACH (const char *const, missing, list->missing)
        check_skip(run, "%s", *missing);
}

static void check_use(CheckRun *run, const DiskUse *use)
{
    const ListedBackup *any = use->oldest;
    const char *disk = any->filesystem
                           ? arena_printf(run->arena, "%s on %s", any->filesystem, use->host)
                           : use->host;
    if (any->total_bytes <= 0 || any->free_bytes < 0) {
        check_skip(run, "the disk of the backups in %s does not report its size", disk);
        return;
    }
    double bytes = (double)use->bytes, free_bytes = (double)any->free_bytes;
    if (100 * bytes <= (double)run->thresholds->backups_over * (bytes + free_bytes))
        return;
    bool is_low =
        100 * free_bytes < (double)run->thresholds->disk_warning * (double)any->total_bytes;
    finding_raise(run, is_low ? SEVERITY_WARNING : SEVERITY_INFO,
                  any->filesystem ? arena_strdup(run->arena, any->filesystem) : "local",
                  "Backups take %s of %s, which has %s free", bytes_text(run, use->bytes), disk,
                  bytes_text(run, any->free_bytes));
    run->finding->measure = bytes;
    add_evidence(run, "%s in all; the oldest is from %s", count_text(run, use->count),
                 date_text(run, use->oldest->made_at));
    add_evidence(run, "the largest is %s, with %s", use->largest->path,
                 bytes_text(run, use->largest->own_bytes));
}

void check_backups(CheckRun *run)
{
    if (!run->recent->backups) {
        check_skip(run, "`review`, `watch` and the console measure the backups; `status` does not");
        return;
    }
    DiskUses uses = {0};
    add_backups(run, &uses, "this machine's disk", run->recent->backups, NULL);
    const BackupList *earlier = NULL;
    for (size_t i = 0; i < BROKER_COUNT(run->pair); i++) {
        BrokerFacts facts = broker_facts_for(run, i);
        const StoreListing *listing = run->observed[i].listing;
        if (!require_store(run, &facts))
            continue;
        if (listing && listing->backups) {
            add_backups(run, &uses, facts.config->name, listing->backups, earlier);
            earlier = listing->backups;
        } else {
            check_skip(run, "%s: its backups have not been measured yet", facts.config->name);
        }
    }
    FOR_EACH (const DiskUse, use, uses)
        check_use(run, use);
}
