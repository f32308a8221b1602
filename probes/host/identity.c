#include "probes/host/identity.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/redact.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"

static const char IDENTITY_TEXT[] = {
#include "probes/host/scripts/identity.sh.inc"
};
static const Script IDENTITY = {"identity", IDENTITY_TEXT, 4 << 20};

enum { CAP_DAC_OVERRIDE_BIT = 1 << 1 };

static void read_clock(ProcessIdentity *identity, Number start_ticks, char *rest)
{
    WallTime now = take_time(&rest);
    Number age = number_subtract(take_number(&rest), start_ticks);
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

static void read_identity_line(ProcessIdentity *identity, Number start_ticks, OutputWalk *walk)
{
    Arena *arena = shared_arena(identity);
    if (output_is(walk, "clock"))
        read_clock(identity, start_ticks, walk->rest);
    else if (output_is(walk, "Uid:"))
        identity->uid = last_number(walk->rest);
    else if (output_is(walk, "Gid:"))
        *ARRAY_PUSH(arena, identity->gids) = last_number(walk->rest);
    else if (output_is(walk, "NSpid:"))
        identity->inner_pid = last_number(walk->rest);
    else if (output_is(walk, "CapEff:"))
        identity->ignores_modes = strtoull(walk->rest, NULL, 16) & CAP_DAC_OVERRIDE_BIT;
    else if (output_is(walk, "namespace"))
        identity->pid_namespace = arena_strdup(arena, walk->rest);
    else if (output_is(walk, "Groups:"))
        for (Number gid; known(gid = take_number(&walk->rest));)
            *ARRAY_PUSH(arena, identity->gids) = gid;
}

static void read_launch_line(Launch *launch, Number uid, const OutputWalk *walk)
{
    const char *text = arena_strdup(walk->arena, walk->rest);
    if (output_is(walk, "account")) /* sudo takes #UID for a user who has no name */
        launch->account =
            str_equal(text, "UNKNOWN") ? arena_printf(walk->arena, "#%lld", (long long)uid) : text;
    else if (output_is(walk, "cwd"))
        launch->cwd = *text == '/' ? text : NULL;
    else if (output_is(walk, "unit"))
        launch->launcher = (Launcher){LAUNCHER_UNIT, .name = text};
}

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
    const char *pid = number_argument(query->scratch, process->pid);
    Buf *output = remote_run(proc, &IDENTITY, ARGUMENTS(pid), query->deadline, &reading);
    *error = reading.error;
    if (!output)
        return NULL;

    ProcessIdentity *identity = SHARED_NEW(ProcessIdentity);
    *identity = (ProcessIdentity){.read_at = reading.answered,
                                  .inner_pid = process->pid,
                                  .started_at = earlier.started_at,
                                  .started_monotonic = reading.asked,
                                  .uid = UNKNOWN};
    Launch launch = {.pid = process->pid, .paths.origin = "the process"};
    OutputWalk walk = output_walk(query->scratch, output->data);
    while (output_next(&walk)) {
        read_identity_line(identity, process->start_ticks, &walk);
        read_launch_line(&launch, identity->uid, &walk);
    }
    if (known(earlier.started_monotonic))
        identity->started_monotonic = earlier.started_monotonic;
    Strings arguments =
        split_command_line(query->scratch, walk.unread, output->data + output->length);
    if (!arguments.count) {
        shared_release(identity);
        return NULL;
    }
    if (launch_from_arguments(query->scratch, arguments, &launch)) {
        launch.launcher.used_at = known(identity->started_at) ? identity->started_at : 0;
        launch.command = command_of(query->scratch, launch.cwd, arguments);
        const Installation *installation = installation_read(query, &launch);
        if (is_broker(installation))
            identity->installation = shared_keep(identity, installation);
        shared_release(installation);
    }
    return identity;
}
