/* `amqtop remove-backups` deletes old backups, on this machine and on the brokers' hosts. It takes
 * only what probes/watch/backups.h lists and finds no reason to keep. That list is made for the
 * plan, again after the confirmation, and once more to verify the result. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "actions/common/connector.h"
#include "actions/common/script.h"
#include "probes/base/format.h"
#include "probes/base/path.h"
#include "probes/base/str.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/config/values.h"
#include "probes/host/backup_list.h"
#include "probes/watch/backups.h"

#define OLDER_THAN "--older-than"
#define ONLY "--only"
#define DEFAULT_AGE "30d"

static const char REMOVE_TEXT[] = {
#include "actions/stores/remove_backup.sh.inc"
};
static const Script REMOVE = {"remove_backup", REMOVE_TEXT, 4096};

enum { REMOVE_LIMIT = HOUR, BACKUPS_SHOWN = 20 };

typedef struct {
    ListedBackup backup; /* as it was planned */
    Tristate gone;
} Removal;

typedef struct {
    const char *age; /* as it was typed */
    Millis older_than;
    Strings names;
    const BackupList *list; /* the latest */
    ARRAY(Removal) removals;
    const char *refusal; /* why a backup that was named must stay, or NULL */
} RemoveBackups;

static bool parse(Task *task)
{
    RemoveBackups *all = task->state;
    FOR_EACH (const OptionValue, option, task->request->options)
        if (str_equal(option->name, ONLY))
            *ARRAY_PUSH(task->arena, all->names) = option->value;
    const char *age = request_value(task->request, OLDER_THAN);
    if (age && all->names.count)
        return TASK_FAIL(task, "give " OLDER_THAN " or " ONLY ", not both");
    all->age = age ? age : DEFAULT_AGE;
    const char *checked =
        VALUE_DURATION.check(&(RawValue){task->arena, .text = all->age}, &task->error);
    if (checked)
        VALUE_DURATION.store(task->arena, checked, &all->older_than);
    return checked || error_wrap(&task->error, OLDER_THAN " %s", task->error.text);
}

static bool list_backups(Task *task)
{
    RemoveBackups *all = task->state;
    PairAccess access = connector_access(task);
    all->list = task_adopt(task, backups_read(&access));
    return !task_is_cancelled(task);
}

static const ListedBackup *find_again(const BackupList *list, const ListedBackup *planned)
{
    FOR_EACH (const ListedBackup, backup, list->backups)
        if (backup->host == planned->host && str_equal(backup->path, planned->path))
            return backup;
    return NULL;
}

static const char *place_of(Task *task, const ListedBackup *backup)
{
    return backup->host == THIS_MACHINE ? "this machine" : task_broker_name(task, backup->host);
}

/* Guards */

static bool none_is_needed(Task *task)
{
    const RemoveBackups *all = task->state;
    return !all->refusal || TASK_FAIL(task, "%s", all->refusal);
}

static bool may_write(Task *task)
{
    const RemoveBackups *all = task->state;
    FOR_EACH (const Removal, removal, all->removals)
        if (removal->backup.host != THIS_MACHINE &&
            !script_owner(task, removal->backup.host, &(ExecUser){0}))
            return false;
    return true;
}

static bool are_unchanged(Task *task)
{
    const RemoveBackups *all = task->state;
    if (!task->confirmed_at)
        return true;
    if (!list_backups(task))
        return false;
    FOR_EACH (const Removal, removal, all->removals) {
        const ListedBackup *planned = &removal->backup, *now = find_again(all->list, planned);
        if (now && now->kept_because)
            return TASK_FAIL(task, "%s must stay now, because %s", now->name, now->kept_because);
        if (!now || now->changed_at != planned->changed_at || (now->caution && !planned->caution))
            return TASK_FAIL(task, "%s on %s has changed or is out of reach; plan again",
                             planned->name, place_of(task, planned));
    }
    return true;
}

static const Guard GUARD_NEEDED = {"needed", GUARD_PLAN, none_is_needed, false};
static const Guard GUARD_OWNER = {"owner", GUARD_PLAN, may_write, false};
static const Guard GUARD_SAME_BACKUPS = {"same-backups", GUARD_PLAN, are_unchanged, false};

/* Steps */

static bool remove_here(Task *task, const ListedBackup *backup)
{
    return unlink(backup->path) == 0 || TASK_FAIL(task, "%s", strerror(errno));
}

static bool remove_on_host(Task *task, const ListedBackup *backup)
{
    const RemoveBackups *all = task->state;
    Arena *arena = task->arena;
    const Observations *observed = &task->now.observed[backup->host];
    Strings arguments =
        ARGUMENTS(pid_argument(arena, observed->table), observed_store(observed),
                  arena_printf(arena, "/%s/", str_join(arena, all->list->markers, "/")),
                  backup_place_role(backup), path_parent(arena, backup->path), backup->name);
    return script_run(task, (ScriptCall){backup->host, &REMOVE, arguments, .limit = REMOVE_LIMIT});
}

static bool remove_all(Task *task, void *unused)
{
    (void)unused;
    RemoveBackups *all = task->state;
    FOR_EACH (Removal, removal, all->removals) {
        const ListedBackup *backup = &removal->backup;
        if (task_is_cancelled(task))
            return false;
        step_progress(task, removal - all->removals.items, (Number)all->removals.count, "backups");
        if (!(backup->host == THIS_MACHINE ? remove_here : remove_on_host)(task, backup)) {
            removal->gone = task->error.kind == ERROR_UNCERTAIN ? TRI_UNKNOWN : NO;
            return error_wrap(&task->error, "cannot remove %s: %s", backup->path, task->error.text);
        }
        removal->gone = YES;
    }
    return true;
}

static bool verify(Task *task, void *unused)
{
    (void)unused;
    RemoveBackups *all = task->state;
    size_t missing_before = all->list->missing.count;
    if (!list_backups(task))
        return false;
    FOR_EACH (Removal, removal, all->removals)
        if (find_again(all->list, &removal->backup)) {
            removal->gone = NO;
            return TASK_FAIL(task, "%s is still there", removal->backup.path);
        }
    return all->list->missing.count <= missing_before ||
           FAIL(&task->error, ERROR_UNCERTAIN, "the removal could not be verified: %s",
                str_join(task->arena, all->list->missing, "; "));
}

/* The plan */

static bool is_named(const char *word, const ListedBackup *backup)
{
    return str_equal(word, backup->name) || str_equal(word, backup->path);
}

static bool is_selected(const RemoveBackups *all, const ListedBackup *backup, WallTime now)
{
    FOR_EACH (const char *, name, all->names)
        if (is_named(*name, backup))
            return true;
    /* A file server's clock may be ahead. */
    return !all->names.count && (!all->older_than || now - backup->changed_at >= all->older_than);
}

static bool check_names(Task *task, const RemoveBackups *all)
{
    FOR_EACH (const char *, name, all->names) {
        bool found = false;
        FOR_EACH (const ListedBackup, backup, all->list->backups)
            found |= is_named(*name, backup);
        if (!found)
            return TASK_FAIL(task,
                             "no backup is called \"%.200s\"%s%s; `amqtop backups` lists them",
                             *name, all->list->missing.count ? ", and " : "",
                             str_join(task->arena, all->list->missing, "; "));
    }
    return true;
}

static void select_backups(Task *task, RemoveBackups *all)
{
    Number kept = 0;
    FOR_EACH (const ListedBackup, backup, all->list->backups) {
        if (!is_selected(all, backup, task->now.snapshot->wall_at))
            continue;
        if (!backup->kept_because && (!backup->caution || all->names.count)) {
            *ARRAY_PUSH(task->arena, all->removals) = (Removal){*backup, NO};
            if (backup->caution)
                plan_risk(task, TONE_CRITICAL, "caution", "Check %s first, because %s",
                          backup->name, backup->caution);
            continue;
        }
        const char *why = arena_printf(
            task->arena, "%s on %s %s, because %s", backup->name, place_of(task, backup),
            backup->kept_because ? "must stay" : "stays unless " ONLY " names it",
            backup->kept_because ? backup->kept_because : backup->caution);
        if (all->names.count)
            all->refusal = why;
        if (++kept <= BACKUPS_SHOWN)
            plan_note(task, TONE_WARNING, kept == 1 ? "keeps" : "", "%s", why);
    }
    if (kept > BACKUPS_SHOWN)
        plan_note(task, TONE_WARNING, "", "and %s more", task_count(task, kept - BACKUPS_SHOWN));
    FOR_EACH (const char *, missing, all->list->missing)
        plan_note(task, TONE_WARNING, "not listed", "%s", *missing);
}

/* Notes each removal, and returns the bytes that they free. */
static Number plan_removals(Task *task, const RemoveBackups *all, Buf *commands)
{
    Number bytes = 0;
    FOR_EACH (const Removal, removal, all->removals) {
        const ListedBackup *backup = &removal->backup;
        bytes = number_add(bytes, backup->own_bytes);
        if (removal - all->removals.items >= BACKUPS_SHOWN)
            continue;
        plan_note(task, TONE_PLAIN, removal == all->removals.items ? "removes" : "", "%s on %s, %s",
                  backup->name, place_of(task, backup),
                  format_bytes(task->arena, figure_of(backup->bytes)));
        buf_printf(commands, "%srm%s ", commands->length ? "\n" : "",
                   backup->kind == BACKUP_STORE ? " -r" : "");
        buf_add_readable_word(commands, backup->path);
    }
    note_left_out(task, plan_note, TONE_PLAIN, all->removals.count, BACKUPS_SHOWN);
    return bytes;
}

static void put_removals(Task *task, const char *key, bool only_gone)
{
    const RemoveBackups *all = task->state;
    json_begin_array(&task->json, key);
    FOR_EACH (const Removal, removal, all->removals)
        if (!only_gone || removal->gone == YES)
            json_put_text(&task->json, NULL, removal->backup.path);
    json_end_array(&task->json);
}

static bool plan(Task *task)
{
    RemoveBackups *all = task->state;
    Arena *arena = task->arena;
    if (!list_backups(task) || !check_names(task, all))
        return false;
    select_backups(task, all);
    Buf commands = {0};
    const char *size = format_bytes(arena, figure_of(plan_removals(task, all, &commands)));
    const char *count = format_plural(arena, (Number)all->removals.count, "backup");
    const char *age =
        all->names.count || !all->older_than ? "" : arena_printf(arena, " older than %s", all->age);
    put_removals(task, "selected", false);
    plan_outage(task, 0, "the brokers are not touched");
    if (!all->removals.count) {
        plan_effect(task, "Removes nothing: no backup%s can go", age);
        plan_risk(task, TONE_PLAIN, "lost", "Nothing is removed");
        plan_confirmation(task, "finish, with nothing removed");
        task->confirmation = NULL;
        return true;
    }
    plan_confirmation(task, "remove %s for good", count);
    plan_effect(task, "Removes %s%s, of %zu in all, and frees up to %s", count, age,
                all->list->backups.count, size);
    plan_risk(task, TONE_WARNING, "lost",
              "This cannot be undone. Messages that are only in these backups are gone for good");
    plan_step(task, (Step){"remove", arena_printf(arena, "Remove %s", count),
                           .command = buf_finish(&commands, arena),
                           "On a host, each still has only amqtop's files, and no procedure has "
                           "begun.",
                           remove_all});
    plan_step(task, (Step){"verify", "List the backups again", .check = "None of them is listed.",
                           verify});
    return true;
}

static void report(Task *task)
{
    const RemoveBackups *all = task->state;
    Number count = 0, bytes = 0;
    FOR_EACH (const Removal, removal, all->removals)
        if (removal->gone == YES) {
            count++;
            bytes = number_add(bytes, removal->backup.own_bytes);
        }
    put_removals(task, "removed_backups", true);
    json_put_number(&task->json, "freed_bytes", bytes);
    report_result(task, task_succeeded(task) ? TONE_GOOD : TONE_WARNING,
                  "Removed %s, which frees up to %s", format_plural(task->arena, count, "backup"),
                  format_bytes(task->arena, figure_of(bytes)));
}

const Action ACTION_REMOVE_BACKUPS = {
    .name = "remove-backups",
    .help = "Delete old backups, here and in the store",
    .example = "remove-backups --older-than 90d",
    .not_in_all = true,
    .options =
        (const ActionOption[]){
            {OLDER_THAN, "AGE",
             .help =
                 "The backups that were last written this long ago, such as 12h (default: 30d)"},
            {ONLY, "NAME", "Only the backup of this name, whatever its age. May be repeated",
             .repeats = true},
            {0}},
    .guards = (const Guard *const[]){&GUARD_NEEDED, &GUARD_OWNER, &GUARD_SAME_BACKUPS, NULL},
    .state_size = sizeof(RemoveBackups),
    .parse = parse,
    .plan = plan,
    .report = report,
};
