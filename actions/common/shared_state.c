#include "actions/common/shared_state.h"

#include <curl/curl.h>
#include <string.h>

#include "probes/base/str.h"
#include "probes/host/markers.h"

enum {
    CALL_LIMIT = 10 * SECOND,
    SLOWEST_RATE = 100, /* bytes per millisecond */
    RECORD_LIMIT = 64 << 20,
    EXIT_CONFLICT = 75, /* shared_state.sh: another run is in the way */
};

static const char SHARED_STATE_TEXT[] = {
#include "actions/common/shared_state.sh.inc"
};
const Script SHARED_STATE_SCRIPT = {"shared_state", SHARED_STATE_TEXT, RECORD_LIMIT + 64};

static const char RECORD_HEADING[] = "amqtop record 1\n";

bool shared_state_user(Task *task, size_t broker, ExecUser *exec_user)
{
    if (script_owner(task, broker, exec_user))
        return true;
    *exec_user = (ExecUser){0};
    const ProcessTable *table = task_host(task, broker);
    return table && table->uid != 0;
}

/* A mount that is known to hang is not tried, because the script would only get stuck too. */
static bool reaches_store(Task *task, size_t broker)
{
    const Observations *observed = &task->now.observed[broker];
    const char *name = task_broker_name(task, broker);
    if (!task_require_host(task, broker))
        return false;
    if (observed->store_asked &&
        task->now.snapshot->at - observed->store_asked >= observed_limit(observed, ANSWER_LIMIT))
        return TASK_FAIL(task, "the store does not answer on %s; check the mount", name);
    if (!observed->store)
        return TASK_FAIL(task, "the store of %s was not found; set `store`", name);
    return observed->store->directory_exists != NO ||
           TASK_FAIL(task, "%s does not exist on %s; check the mount", observed->store->path, name);
}

static size_t first_to_try(const Task *task, size_t preferred)
{
    size_t peer = PEER_OF(task->pair, preferred);
    bool other_is_better = peer != NO_BROKER && pair_state_store_lags(&task->now, preferred) &&
                           !pair_state_store_lags(&task->now, peer);
    return other_is_better ? peer : preferred;
}

size_t shared_state_host(Task *task)
{
    Error before = task->error;
    for (size_t i = 0, broker = first_to_try(task, 0); i < BROKER_COUNT(task->pair);
         i++, broker = PEER_OF(task->pair, broker))
        if (reaches_store(task, broker)) {
            task->error = before;
            return broker;
        }
    return NO_BROKER;
}

static char *call_on(Task *task, size_t broker, const char *verb, Strings rest, const char *input,
                     int *status)
{
    ExecUser exec_user;
    if (!reaches_store(task, broker) || !shared_state_user(task, broker, &exec_user))
        return NULL;
    Number length = input ? (Number)strlen(input) : 0;
    Strings arguments = ARGUMENTS(task->now.observed[broker].store->path, verb);
    if (input)
        *ARRAY_PUSH(task->arena, arguments) = number_argument(task->arena, length);
    FOR_EACH (const char *, argument, rest)
        *ARRAY_PUSH(task->arena, arguments) = *argument;
    Millis limit = str_equal(verb, "get") ? 10 * MINUTE : CALL_LIMIT + length / SLOWEST_RATE;
    /* Every verb is idempotent, so a lost reply leaves no doubt about the outcome. */
    return script_run(task, (ScriptCall){broker, &SHARED_STATE_SCRIPT, arguments,
                                         exec_user.user ? AS_OWNER : AS_LOGIN, input, limit,
                                         .read_only = true, .status = status});
}

/* Tries both hosts. If both fail, a refusal is a more useful error than an unreachable host. */
static char *call_from(Task *task, size_t preferred, const char *verb, Strings arguments,
                       const char *input)
{
    Error before = task->error, cause = {0};
    int status = -1;
    size_t first = first_to_try(task, preferred);
    for (size_t i = 0; i < BROKER_COUNT(task->pair) && status != EXIT_CONFLICT; i++) {
        char *output =
            call_on(task, (first + i) % BROKER_COUNT(task->pair), verb, arguments, input, &status);
        if (output) {
            task->error = before;
            return output;
        }
        if (!cause.kind || cause.kind == ERROR_UNREACHABLE || status == EXIT_CONFLICT)
            cause = task->error;
    }
    error_set(&task->error, cause.kind, "%s%s",
              status == EXIT_CONFLICT ? "" : "cannot access .amqtop/ in the store directory: ",
              cause.text);
    return NULL;
}

char *shared_state_call(Task *task, const char *verb, Strings arguments, const char *input)
{
    return call_from(task, 0, verb, arguments, input);
}

static bool can_write(Task *task)
{
    return shared_state_call(task, "check", (Strings){0}, NULL);
}

const Guard GUARD_SHARED_STATE = {"marks", GUARD_ABILITY, can_write, false};

/* Returns KIND.NAME, with the name percent-encoded. */
static const char *file_name(Task *task, const char *kind, const char *name)
{
    char *escaped = curl_easy_escape(NULL, name, 0);
    if (!escaped)
        fatal("out of memory");
    const char *file = arena_printf(task->arena, "%s.%s", kind, escaped);
    curl_free(escaped);
    return file;
}

bool shared_state_set_contested(Task *task, const char *survivor, const char *loser,
                                MarkerNotes notes)
{
    ContestedMarker marker = {task_operator(task), clock_wall(), survivor, loser, notes};
    return shared_state_call(task, "put", ARGUMENTS("contested"),
                             contested_marker_text(task->arena, &marker));
}

bool shared_state_clear_contested(Task *task, bool merged)
{
    const char *repaired = repaired_marker_text(task->arena, task_operator(task), clock_wall());
    return (merged ||
            shared_state_call(task, "unverified", ARGUMENTS("record.contested*"), NULL)) &&
           shared_state_call(task, "put", ARGUMENTS("repaired"), repaired) &&
           shared_state_call(task, "remove", ARGUMENTS("contested", "record.contested*"), NULL);
}

bool shared_state_forget_saved(Task *task)
{
    return shared_state_call(task, "unverified", ARGUMENTS("record.contested*"), NULL) &&
           shared_state_call(task, "remove", ARGUMENTS("record.contested*"), NULL);
}

bool shared_state_set_hold(Task *task, size_t broker, const char *method, Tristate survives_reboot)
{
    const Observations *observed = &task->now.observed[broker];
    const Broker *held = task_broker(task, broker);
    HoldMarker marker = {held->name,
                         task_operator(task),
                         request_command(task->arena, task->request),
                         clock_wall(),
                         method,
                         survives_reboot,
                         .host = observed->store ? observed->store->host_name : NULL,
                         .base = held->paths.base};
    return call_from(task, broker, "put", ARGUMENTS(file_name(task, "hold", held->name)),
                     hold_marker_text(task->arena, &marker));
}

bool shared_state_clear_hold(Task *task, size_t broker)
{
    const char *name = task_broker_name(task, broker);
    const HoldMarker *marker = task_hold(task, broker);
    return call_from(task, broker, "remove",
                     ARGUMENTS(file_name(task, "hold", name), marker ? marker->file : NULL), NULL);
}

bool shared_state_set_rotation(Task *task, const RotationMarker *marker)
{
    return shared_state_call(task, "put", ARGUMENTS(marker->file),
                             rotation_marker_text(task->arena, marker));
}

bool shared_state_clear_rotation(Task *task, const RotationMarker *marker)
{
    return shared_state_call(task, "remove", ARGUMENTS(marker->file), NULL);
}

bool shared_state_load_rotation(Task *task, const char *file, const RotationMarker **marker)
{
    Markers markers = {0};
    const char *text = shared_state_call(task, "get", ARGUMENTS(file), NULL);
    if (text && *text)
        markers_read_file(task->arena, &markers, file, text, UNKNOWN);
    *marker = markers.rotations.items;
    return text != NULL;
}

bool shared_state_save_record(Task *task, const char *name, const char *text)
{
    if (strlen(text) > RECORD_LIMIT)
        return FAIL(&task->error, ERROR_TOO_LARGE, "the record %s is over 64 MiB", name);
    return shared_state_call(task, "put", ARGUMENTS(file_name(task, "record", name)),
                             arena_printf(task->arena, "%s%s", RECORD_HEADING, text));
}

bool shared_state_load_record(Task *task, const char *name, char **text)
{
    const char *file = file_name(task, "record", name);
    char *stored = shared_state_call(task, "get", ARGUMENTS(file), NULL);
    *text = stored && str_starts(stored, RECORD_HEADING) ? stored + strlen(RECORD_HEADING) : NULL;
    return stored && (*text || !*stored ||
                      FAIL(&task->error, ERROR_MALFORMED,
                           ".amqtop/%s is damaged, or was written by a newer amqtop", file));
}
