#include "probes/host/launcher.h"

#include <string.h>
#include <sys/param.h>

#include "probes/base/redact.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/installation_search.h"
#include "probes/host/unit.h"

static const char LAUNCHER_TEXT[] = {
#include "probes/host/scripts/launcher.sh.inc"
};
static const Script LAUNCHER = {"launcher", LAUNCHER_TEXT, 1 << 20};

enum { READ_LIMIT = 5 * SECOND };

typedef struct {
    Installation *installation;
    Launcher *launcher;
    Arena *arena;
    Strings variables; /* NAME=VALUE, for sh */
    Strings withheld;  /* the names of the variables that cannot be set again */
} Reader;

/* What was known about another kind of launcher does not apply to this one. */
static void read_launcher(Reader *reader, char *rest)
{
    Launcher *launcher = reader->launcher;
    LauncherKind kind = launcher_kind_named(take_word(&rest));
    if (kind != launcher->kind)
        *launcher = (Launcher){kind, .used_at = launcher->used_at};
    launcher->name = *rest ? arena_strdup(reader->arena, rest) : NULL;
}

static void read_variable(Reader *reader, const char *variable)
{
    const char *name = arena_strndup(reader->arena, variable, strcspn(variable, "="));
    const char *value = str_after(variable + strlen(name), "=");
    if (!value || strchr(value, '\001') || redact(reader->arena, variable) != variable) {
        *ARRAY_PUSH(reader->arena, reader->withheld) = name;
        return;
    }
    Arena *arena = reader->arena;
    *ARRAY_PUSH(arena, reader->variables) =
        arena_printf(arena, "%s=%s", name, str_readable_word(arena, value));
}

static void read_stop_limit(Reader *reader, char *rest)
{
    StopLimit stop = {.setting = arena_strdup(reader->arena, take_word(&rest))};
    stop.limit = unit_parse_span(take_word(&rest));
    stop.place = arena_strdup(reader->arena, rest);
    if (stop.limit == 0 && str_equal(stop.setting, "TimeoutStopSec"))
        stop.limit = INT64_MAX;
    *ARRAY_PUSH(reader->arena, reader->installation->stop_limits) = stop;
}

static const char *problem_of(const Reader *reader, const OutputWalk *walk)
{
    const Launcher *launcher = reader->launcher;
    if (output_has_flag(walk, "container"))
        return "it was started in a container";
    if (output_has_flag(walk, "wrapper-or-script"))
        return "it has run both with and without the Java service wrapper, and its last start was "
               "not seen";
    if (launcher->kind == LAUNCHER_WRAPPER && !launcher->name)
        return "it was started by the Java service wrapper, whose control script was not found";
    if (reader->withheld.count)
        return arena_printf(reader->arena,
                            "it was started with %s set in its environment, which amqtop does not "
                            "keep",
                            str_join(reader->arena, reader->withheld, ", "));
    return launcher->problem;
}

void launcher_parse(Installation *installation, char *output)
{
    Launcher *launcher = &installation->launcher;
    Reader reader = {installation, launcher, .arena = shared_arena(installation)};
    WallTime used_at = 0; /* when the service wrapper last ran, by its log */
    OutputWalk walk = output_walk(reader.arena, output);
    while (output_next(&walk))
        if (output_is(&walk, "launcher"))
            read_launcher(&reader, walk.rest);
        else if (output_is(&walk, "wrapper"))
            launcher->wrapper_conf = *walk.rest ? arena_strdup(reader.arena, walk.rest) : NULL;
        else if (output_is(&walk, "used"))
            used_at = take_time(&walk.rest);
        else if (output_is(&walk, "variable"))
            read_variable(&reader, walk.rest);
        else if (output_is(&walk, "supervisor"))
            launcher->problem = arena_printf(reader.arena, "it was started by %s", walk.rest);
        else if (output_is(&walk, "stop"))
            read_stop_limit(&reader, walk.rest);
    if (reader.variables.count)
        launcher->environment = str_join(reader.arena, reader.variables, " ");
    launcher->used_at = MAX(launcher->used_at, used_at);
    launcher->problem = problem_of(&reader, &walk);
}

/* Most hand-written units are called activemq.service, as is the unit that systemd generates from
 * Debian's init script. If a hand-written one is removed, the generated one takes its name. */
static bool is_gone(const SystemdUnit *unit, const char *installed)
{
    return str_equal(unit->load_state, "not-found") ||
           (str_equal(unit->source, "/etc/init.d/activemq") && !str_equal(unit->name, installed));
}

/* A unit that would start the broker at a reboot matters even if the broker was started by hand. If
 * the broker is down, the unit may also have run it since the last start that amqtop saw. */
static void find_unit(const HostQuery *query, const Launch *launch, Installation *installation)
{
    Launcher *launcher = &installation->launcher;
    const Wakeup *cancel = query->deadline.cancel;
    const char *installed =
        arena_strdup(shared_arena(installation),
                     installation_find_unit(query, installation->paths.base,
                                            remote_deadline(query->remote, READ_LIMIT, cancel)));
    if (!installation->unit)
        installation->unit = installed;
    if (known(launch->pid) || !installation->unit)
        return;
    const SystemdUnit *unit = unit_read(query->remote, installation->unit,
                                        remote_deadline(query->remote, READ_LIMIT, cancel));
    if (unit && is_gone(unit, installed)) {
        installation->unit = installed;
        *launcher = (Launcher){installed ? LAUNCHER_UNIT : LAUNCHER_UNKNOWN, .name = installed};
    } else if (!launcher->used_at || (unit && unit->started_at > launcher->used_at)) {
        *launcher =
            (Launcher){LAUNCHER_UNIT, installation->unit, .used_at = unit ? unit->started_at : 0};
    }
    shared_release(unit);
}

void launcher_read(const HostQuery *query, const Launch *launch, bool has_systemd,
                   Installation *installation)
{
    Arena *arena = shared_arena(installation);
    Launcher *launcher = &installation->launcher;
    *launcher = launcher_copy(arena, &launch->launcher);
    if (launcher->kind == LAUNCHER_UNIT)
        installation->unit = launcher->name;
    if (has_systemd && !(installation->unit && known(launch->pid)))
        find_unit(query, launch, installation);

    Strings arguments = ARGUMENTS(
        number_argument(query->scratch, launch->pid), launch_base(launch),
        launch_property(launch, "activemq.home"), launch_data(launch), installation->paths.config,
        launch->account, launcher_kind_name(launcher->kind), launcher->name, launcher->wrapper_conf,
        number_argument(query->scratch, launcher->used_at / SECOND));
    Deadline deadline = remote_deadline(query->remote, READ_LIMIT, query->deadline.cancel);
    /* After a time-out, another script would only wait for the one that is stuck. */
    Reading reading = {.error = installation->xml.error};
    bool stuck = reading.error.kind == ERROR_TIMEOUT;
    Buf *output =
        stuck ? NULL : remote_run(query->remote, &LAUNCHER, arguments, deadline, &reading);
    if (output)
        launcher_parse(installation, output->data);
    else if (!launcher->name)
        *launcher = (Launcher){.problem = arena_printf(arena, "what started it was not read (%s)",
                                                       reading.error.text)};
    installation->paths.start =
        launcher->problem ? NULL : launcher_command(arena, launcher, "start");
}
