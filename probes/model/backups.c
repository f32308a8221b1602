#include "probes/model/backups.h"

#include <string.h>
#include <time.h>

#include "probes/base/str.h"

#define DIGITS "0123456789"

/* A name is the prefix, perhaps a subject, then TIME-PID, and one of the endings. The backup of an
 * index on a host's own disk has "amqtop-" in front. */
static const struct {
    const char *prefix, *action;
    BackupKind kind;
    const char *endings[2];
} FORMS[] = {
    {"purge-", "purge", BACKUP_MESSAGES, {".jsonl"}},
    {"delete-", "delete", BACKUP_MESSAGES, {".jsonl"}},
    {"edit-", "edit", BACKUP_MESSAGES, {".jsonl"}},
    {"unsubscribe-", "unsubscribe", BACKUP_MESSAGES, {".jsonl"}},
    {"resolve-", "resolve", BACKUP_MESSAGES, {".jsonl"}},
    {"rotate-", NULL, BACKUP_ROTATION, {".jsonl"}},
    {"contained-", "contain", BACKUP_MEMORY, {"-loser.jsonl", "-survivor.jsonl"}},
    {"contain-", "contain", BACKUP_STORE, {"-before", "-after"}},
    {"repair-", "repair", BACKUP_STORE, {""}},
    {"rebuild-index-", "rebuild-index", BACKUP_STORE, {""}},
    {"discard-store-", "discard-store", BACKUP_STORE, {""}},
    {"amqtop-repair-", "repair", BACKUP_STORE, {""}},
    {"amqtop-rebuild-index-", "rebuild-index", BACKUP_STORE, {""}},
    {"amqtop-discard-store-", "discard-store", BACKUP_STORE, {""}},
};

/* Reads "20260302T091240Z-4211", and returns what follows it; or NULL. */
static const char *take_time_and_pid(const char *text, WallTime *at)
{
    struct tm utc = {0};
    if (strspn(text, DIGITS) != 8 || text[8] != 'T' || strspn(text + 9, DIGITS) != 6)
        return NULL;
    const char *pid = strptime(text, "%Y%m%dT%H%M%SZ-", &utc);
    if (!pid || !strspn(pid, DIGITS))
        return NULL;
    *at = (WallTime)timegm(&utc) * SECOND;
    return pid + strspn(pid, DIGITS);
}

/* An export of memory that was interrupted is renamed NAME.PID.cut. */
static bool is_last_suffix(BackupKind kind, const char *rest)
{
    return !*rest || (kind == BACKUP_STORE && str_equal(rest, REMOVING_SUFFIX)) ||
           (kind == BACKUP_MEMORY && *rest == '.' &&
            str_equal(rest + 1 + strspn(rest + 1, DIGITS), ".cut"));
}

static bool has_form(size_t form, const char *stamp, WallTime *at)
{
    const char *ending = take_time_and_pid(stamp, at);
    for (size_t i = 0; ending && i < COUNT_OF(FORMS->endings) && FORMS[form].endings[i]; i++) {
        const char *rest = str_after(ending, FORMS[form].endings[i]);
        if (rest && is_last_suffix(FORMS[form].kind, rest))
            return true;
    }
    return false;
}

bool backup_from_name(const char *name, ListedBackup *backup)
{
    for (size_t form = 0; form < COUNT_OF(FORMS); form++) {
        BackupKind kind = FORMS[form].kind;
        bool has_subject = kind == BACKUP_MESSAGES || kind == BACKUP_ROTATION;
        for (const char *stamp = str_after(name, FORMS[form].prefix); stamp;) {
            WallTime at = 0;
            if (has_form(form, stamp, &at)) {
                *backup = (ListedBackup){.name = name,
                                         .kind = kind,
                                         .action = FORMS[form].action,
                                         .made_at = at,
                                         .changed_at = at,
                                         .bytes = UNKNOWN,
                                         .own_bytes = UNKNOWN,
                                         .messages = UNKNOWN,
                                         .free_bytes = UNKNOWN,
                                         .total_bytes = UNKNOWN};
                return true;
            }
            const char *dash = has_subject ? strchr(stamp, '-') : NULL;
            stamp = dash ? dash + 1 : NULL;
        }
    }
    return false;
}

const char *backup_kind_name(BackupKind kind)
{
    static const char *const NAMES[] = {[BACKUP_MESSAGES] = "messages",
                                        [BACKUP_ROTATION] = "rotation",
                                        [BACKUP_MEMORY] = "memory",
                                        [BACKUP_STORE] = "store"};
    return NAMES[kind];
}
