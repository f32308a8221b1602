/* What started a broker, and therefore what has to start it again. A NULL string is unknown. */
#ifndef AMQTOP_MODEL_LAUNCHER_H
#define AMQTOP_MODEL_LAUNCHER_H

#include <stdbool.h>

#include "probes/base/arena.h"
#include "probes/base/clock.h"

struct cJSON;

enum { LAUNCHER_VERSION = 1 }; /* of its JSON */

typedef enum {
    LAUNCHER_UNKNOWN,
    LAUNCHER_UNIT,        /* a systemd unit, which systemd may have generated for an init script */
    LAUNCHER_INIT_SCRIPT, /* on a host without systemd */
    LAUNCHER_WRAPPER,     /* the control script of the Java service wrapper */
    LAUNCHER_SCRIPT,      /* bin/activemq, or Karaf's bin/start */
    LAUNCHER_JAVA,        /* no script: only the JVM's command line is known */
    LAUNCHER_KINDS,
} LauncherKind;

typedef struct {
    LauncherKind kind;
    const char *name;        /* the unit, or the script's path */
    const char *environment; /* the variables that the script was given, quoted for sh: "A=1 B=2" */
    const char *arguments;   /* the script's arguments after `start`, quoted for sh */
    const char *wrapper_conf; /* set if the wrapper runs the JVM, which may be within a unit */
    const char *problem;      /* a clause that says why the start cannot be repeated; or NULL */
    WallTime used_at; /* when it last started the broker, by the host's clock; 0 if unknown */
} Launcher;

const char *launcher_kind_name(LauncherKind kind);
LauncherKind launcher_kind_named(const char *name); /* LAUNCHER_UNKNOWN for NULL or a bad name */

/* Whether the broker's own user runs the launcher, rather than root or systemd. */
bool launcher_is_manual(const Launcher *launcher);

/* Returns the shell command for the verb "start" or "stop", or NULL if there is none. */
const char *launcher_command(Arena *arena, const Launcher *launcher, const char *verb);

Launcher launcher_copy(Arena *arena, const Launcher *launcher);

/* The stored form is one JSON object. For NULL, another version or an unknown kind,
 * launcher_from_json() returns LAUNCHER_UNKNOWN. */
const char *launcher_to_json(Arena *arena, const Launcher *launcher);
Launcher launcher_from_json(Arena *arena, const struct cJSON *json);

#endif
