#include "probes/checks/backup_use.h"

#include <ctype.h>
#include <string.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"

#define UNVERIFIED "unverified." /* and a backup's TIME-PID; see shared_state.sh */

/* The actions whose backups each procedure may read. It is every backup of those actions, because
 * a resumed run may have taken several. A procedure that is not listed is from a later release, and
 * may need any backup. */
static const struct {
    const char *procedure, *actions[2];
} NEEDS[] = {
    {"rebuild-index", {"rebuild-index"}},
    {"discard-store", {"discard-store"}},
    {"contain", {"contain", "repair"}},
    {"repair", {"contain", "repair"}},
    {"failover", {NULL}},
    {"start", {NULL}},
    {"stop", {NULL}},
};

static bool procedure_needs(const char *procedure, const ListedBackup *backup)
{
    for (size_t i = 0; i < COUNT_OF(NEEDS); i++)
        if (str_equal(NEEDS[i].procedure, procedure))
            return str_equal(NEEDS[i].actions[0], backup->action) ||
                   str_equal(NEEDS[i].actions[1], backup->action);
    return true;
}

static const char *why_needed(Arena *arena, const BackupList *list, const Snapshot *snapshot,
                              const ListedBackup *backup)
{
    if (backup->kind == BACKUP_MESSAGES)
        return NULL;
    /* A host without its mount may see an empty directory in place of the store. The other host
     * then shows the markers. A backup within the store is seen together with them. */
    if (!list->markers_known || (list->missing.count && !backup->in_store))
        return "the store cannot be read on every host, so unfinished work may need it";
    bool contested = snapshot->contested == YES;
    FOR_EACH (const char *, marker, list->markers) {
        const char *procedure = str_after(*marker, "procedure."),
                   *checksum = str_after(*marker, "rotation.");
        if (backup->kind == BACKUP_ROTATION) {
            if (checksum && strstr(backup->name, checksum))
                return "the rotation of its queue is unfinished";
        } else if (procedure && procedure_needs(procedure, backup)) {
            return arena_printf(
                arena, "%s is unfinished, and may need it to resume or to roll back", procedure);
        }
        contested |= strstr(*marker, "contested") != NULL;
    }
    return contested && backup->kind != BACKUP_ROTATION && procedure_needs("repair", backup)
               ? "the store is yet to be repaired, and `amqtop repair` reads it"
               : NULL;
}

/* The pid at the end of one name may be the beginning of another's. */
static bool has_name(const char *text, const char *name)
{
    for (const char *at = text; at && (at = strstr(at, name)); at++)
        if (!isdigit((unsigned char)at[strlen(name)]))
            return true;
    return false;
}

/* The latest run that made the backup. Other actions only mention it. */
static const AuditedAction *find_creating_run(Arena *arena, const ActionRecords *records,
                                              const ListedBackup *backup)
{
    const char *name = backup->name + (str_starts(backup->name, "amqtop-") ? strlen("amqtop-") : 0);
    if (str_ends(name, REMOVING_SUFFIX))
        name = arena_strndup(arena, name, strlen(name) - strlen(REMOVING_SUFFIX));
    for (size_t i = records->actions.count; i--;) {
        const AuditedAction *action = &records->actions.items[i];
        if (str_equal(action->action, backup->action) && has_name(action->line, name))
            return action;
    }
    return NULL;
}

/* Why the backup may have the only copy of messages that nobody meant to lose; or NULL. */
static const char *why_cautious(const BackupList *list, const AuditedAction *maker,
                                const ListedBackup *backup)
{
    if (str_equal(backup->action, "discard-store"))
        return "it has the only copy of a discarded store";
    FOR_EACH (const char *const, marker, list->markers)
        if (str_starts(*marker, UNVERIFIED) && has_name(backup->name, *marker + strlen(UNVERIFIED)))
            return "its procedure was abandoned, was not verified or overrode a guard, so the "
                   "store may lack its messages";
    return maker && !str_equal(maker->outcome, "done") ? "the action that made it did not succeed"
                                                       : NULL;
}

/* The action's own report knew the broker's routing, which a plain `restore` may be refused for. */
static void add_restore(Arena *arena, const PairConfig *pair, const AuditedAction *maker,
                        ListedBackup *backup)
{
    const cJSON *report = maker ? json_get(maker->entry, "report") : NULL, *line = NULL;
    cJSON_ArrayForEach(line, report)
    {
        const char *text = json_get_text(line, "text");
        const char *restore = text ? strstr(text, " restore ") : NULL;
        if (restore && str_equal(json_get_text(line, "label"), "to undo") &&
            has_name(text, backup->name))
            *ARRAY_PUSH(arena, backup->undo) = arena_strdup(arena, text);
    }
    if (!backup->undo.count && known(backup->messages))
        *ARRAY_PUSH(arena, backup->undo) = arena_printf(arena, "%s restore %s", pair->command,
                                                        str_readable_word(arena, backup->path));
}

static void add_recovery(Arena *arena, const PairConfig *pair, ListedBackup *backup)
{
    bool discarded = str_equal(backup->action, "discard-store");
    backup->note = "Putting its files back would lose what clients have done since. To recover "
                   "messages, run these for each queue, on that host or with a copy:";
    backup->export = arena_printf(arena, "amqtop export QUEUE --dir %s%s --output FILE",
                                  str_readable_word(arena, backup->path),
                                  str_equal(backup->action, "repair") ? "/old" : "");
    /* Otherwise the queue still has most of them. */
    backup->restore =
        arena_printf(arena, "%s restore FILE%s", pair->command, discarded ? "" : " --to SPARE");
}

static void add_memory_use(Arena *arena, const PairConfig *pair, ListedBackup *backup)
{
    if (!backup->caution) {
        backup->note = "A repair merges its messages, so restoring it too doubles them.";
        return;
    }
    backup->note = "A repair may not have merged its messages. To recover them, run this with it:";
    backup->restore = arena_printf(arena, "%s restore FILE --to SPARE", pair->command);
}

static void add_store_use(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                          ListedBackup *backup)
{
    const ProcedureMarker *marker = markers_find_procedure(&snapshot->markers, backup->action);
    bool is_its_own = false;
    for (size_t i = 0; marker && i < marker->notes.count; i++)
        is_its_own |= has_name(marker->notes.items[i].value, backup->name);
    if (str_ends(backup->name, REMOVING_SUFFIX))
        backup->note = "Its removal was interrupted, so files are missing.";
    else if (is_its_own && marker->rollback)
        *ARRAY_PUSH(arena, backup->undo) =
            arena_printf(arena, "%s %s", pair->command, marker->rollback);
    else if (backup->has_journals)
        add_recovery(arena, pair, backup);
    else
        backup->note = "The store's journal files were not put into it, or have been put back.";
}

void backups_add_uses(BackupList *list, const PairConfig *pair, const Snapshot *snapshot,
                      const ActionRecords *records)
{
    Arena *arena = shared_arena(list);
    FOR_EACH (ListedBackup, backup, list->backups) {
        const AuditedAction *maker = find_creating_run(arena, records, backup);
        if (!backup->kept_because)
            backup->kept_because = why_needed(arena, list, snapshot, backup);
        if (!backup->kept_because && backup->host != THIS_MACHINE && !backup->in_store && !maker)
            backup->kept_because = "it may be another pair's: it is outside the store, and your "
                                   "audit log does not name it";
        if (!backup->caution)
            backup->caution = why_cautious(list, maker, backup);
        if (backup->kind == BACKUP_MESSAGES)
            add_restore(arena, pair, maker, backup);
        else if (backup->kind == BACKUP_STORE)
            add_store_use(arena, pair, snapshot, backup);
        else if (!backup->note && backup->kind == BACKUP_MEMORY)
            add_memory_use(arena, pair, backup);
        else if (!backup->note)
            backup->note = "Its messages stayed on their queue, so restoring it doubles them.";
    }
}
