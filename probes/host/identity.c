#include "probes/host/identity.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/redact.h"
#include "probes/base/shared.h"

static const char IDENTITY_TEXT[] = {
#include "probes/host/scripts/identity.sh.inc"
};
static const Script IDENTITY = {"identity", IDENTITY_TEXT, 4 << 20};

enum {
    TICK_MS = 10, /* milliseconds: USER_HZ is 100 on every architecture that has a JVM */
    CAP_DAC_OVERRIDE_BIT = 1 << 1,
};

typedef struct {
    ProcessIdentity *identity;
    Arena *arena, *scratch;
    Number start_ticks;
    Launch launch;
} Reader;

static void on_clock(void *target, char *rest)
{
    Reader *reader = target;
    WallTime now = take_time(&rest);
    Number age = number_add(take_number(&rest), number_multiply(reader->start_ticks, -1));
    ProcessIdentity *identity = reader->identity;
    WallTime started = number_add(now, number_multiply(age, -TICK_MS));
    /* The earlier estimate wins. If the clock has been set forward since, the new one would put the
     * process's start after its own log lines. */
    if (!known(identity->started_at) || (known(started) && started < identity->started_at))
        identity->started_at = started;
    if (known(started))
        identity->started_monotonic -= now - started;
}

/* Of the numbers on a line of /proc/PID/status, the last is wanted: the filesystem uid or gid, or
 * the pid in the innermost namespace. */
static Number last_number(char *rest)
{
    Number last = UNKNOWN;
    for (Number number; known(number = take_number(&rest));)
        last = number;
    return last;
}

static void on_uid(void *target, char *rest)
{
    ((Reader *)target)->identity->uid = last_number(rest);
}

static void on_gid(void *target, char *rest)
{
    Reader *reader = target;
    *ARRAY_PUSH(reader->arena, reader->identity->gids) = last_number(rest);
}

static void on_groups(void *target, char *rest)
{
    Reader *reader = target;
    for (Number gid; known(gid = take_number(&rest));)
        *ARRAY_PUSH(reader->arena, reader->identity->gids) = gid;
}

static void on_inner_pid(void *target, char *rest)
{
    ((Reader *)target)->identity->inner_pid = last_number(rest);
}

static void on_capabilities(void *target, char *rest)
{
    ((Reader *)target)->identity->ignores_modes = strtoull(rest, NULL, 16) & CAP_DAC_OVERRIDE_BIT;
}

static void on_namespace(void *target, char *name)
{
    Reader *reader = target;
    reader->identity->pid_namespace = arena_strdup(reader->arena, name);
}

static void on_account(void *target, char *name)
{
    Reader *reader = target;
    /* sudo takes #UID for a user who has no name. */
    reader->launch.account =
        strcmp(name, "UNKNOWN") == 0
            ? arena_printf(reader->scratch, "#%lld", (long long)reader->identity->uid)
            : arena_strdup(reader->scratch, name);
}

static void on_cwd(void *target, char *path)
{
    Reader *reader = target;
    reader->launch.cwd = *path == '/' ? arena_strdup(reader->scratch, path) : NULL;
}

static void on_unit(void *target, char *name)
{
    Reader *reader = target;
    reader->launch.launcher =
        (Launcher){LAUNCHER_UNIT, .name = arena_strdup(reader->scratch, name)};
}

static const OutputHandler HANDLERS[] = {
    {"clock", on_clock},
    {"Uid:", on_uid},
    {"Gid:", on_gid},
    {"Groups:", on_groups},
    {"NSpid:", on_inner_pid},
    {"CapEff:", on_capabilities},
    {"namespace", on_namespace},
    {"account", on_account},
    {"cwd", on_cwd},
    {"unit", on_unit},
    {0},
};

static Strings split_command_line(Arena *arena, const char *at, const char *end)
{
    Strings arguments = {0};
    for (; at && at < end; at += strlen(at) + 1)
        *ARRAY_PUSH(arena, arguments) = arena_strdup(arena, at);
    return arguments;
}

/* A shell command that starts the process again; NULL if it would contain a secret. */
static const char *command_of(Arena *arena, const char *cwd, Strings arguments)
{
    if (!cwd)
        return NULL;
    Buf command = {0};
    buf_add_text(&command, "cd ");
    buf_add_shell_word(&command, cwd);
    buf_add_text(&command, " && exec");
    bool secret = false;
    FOR_EACH (const char *, argument, arguments) {
        secret = secret || redact(arena, *argument) != *argument;
        buf_add_text(&command, " ");
        buf_add_shell_word(&command, *argument);
    }
    const char *text = buf_finish(&command, arena);
    return secret || redact(arena, text) != text ? NULL : text;
}

/* A Karaf container need not contain a broker. */
static bool is_broker(const Installation *installation)
{
    return !installation->karaf || installation->xml.error.kind != ERROR_NOT_FOUND ||
           installation->chosen;
}

const ProcessIdentity *identity_read(Remote *proc, const HostQuery *query, const Process *process,
                                     ProcessStart earlier, Error *error)
{
    Reading reading;
    Buf *output =
        remote_run(proc, &IDENTITY, ARGUMENTS(number_argument(query->scratch, process->pid)),
                   query->deadline, &reading);
    *error = reading.error;
    if (!output)
        return NULL;

    ProcessIdentity *identity = SHARED_NEW(ProcessIdentity);
    *identity = (ProcessIdentity){.read_at = reading.answered,
                                  .inner_pid = process->pid,
                                  .started_at = earlier.started_at,
                                  .started_monotonic = reading.asked,
                                  .uid = UNKNOWN};
    Reader reader = {identity, shared_arena(identity), query->scratch, process->start_ticks,
                     .launch = {.pid = process->pid, .paths.origin = "the process"}};
    const char *command_line = output_parse(query->scratch, output->data, HANDLERS, &reader).data;
    if (known(earlier.started_monotonic))
        identity->started_monotonic = earlier.started_monotonic;
    Strings arguments =
        split_command_line(query->scratch, command_line, output->data + output->length);
    if (!arguments.count) {
        shared_release(identity);
        return NULL;
    }
    if (launch_from_arguments(query->scratch, arguments, &reader.launch)) {
        reader.launch.launcher.used_at = known(identity->started_at) ? identity->started_at : 0;
        reader.launch.command = command_of(query->scratch, reader.launch.cwd, arguments);
        const Installation *installation = installation_read(query, &reader.launch);
        if (is_broker(installation))
            identity->installation = shared_keep(identity, installation);
        shared_release(installation);
    }
    return identity;
}
