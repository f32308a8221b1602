/* What started a broker, and so what has to start it again. NULL strings are unknown. */
#ifndef AMQTOP_MODEL_LAUNCHER_H
#define AMQTOP_MODEL_LAUNCHER_H

#include <stdbool.h>

#include "probes/base/arena.h"
#include "probes/base/clock.h"

struct cJSON;

enum { LAUNCHER_VERSION = 1 }; /* of its JSON */

typedef enum {
    LAUNCHER_UNKNOWN,
    LAUNCHER_UNIT,        /* of systemd, which may be one that it made for an init script */
    LAUNCHER_INIT_SCRIPT, /* on a host without systemd */
    LAUNCHER_WRAPPER,     /* the control script of the Java service wrapper */
    LAUNCHER_SCRIPT,      /* bin/activemq, or Karaf's bin/start */
    LAUNCHER_JAVA,        /* no script: only the JVM's command line is known */
    LAUNCHER_KINDS,
} LauncherKind;

typedef struct {
    LauncherKind kind;
    const char *name;         /* the unit, or the script's path */
    const char *environment;  /* for sh: what the script's caller had set, as "A=1 B=2" */
    const char *arguments;    /* for sh: what followed the script's `start` */
    const char *wrapper_conf; /* if the wrapper runs the JVM, as it also may within a unit */
    const char *problem;      /* why that start cannot be repeated, as a clause; else NULL */
    WallTime used_at;         /* when it last started the broker, by the host's clock; 0: unknown */
} Launcher;

const char *launcher_kind_name(LauncherKind kind);
LauncherKind launcher_kind_named(const char *name); /* LAUNCHER_UNKNOWN for any other, or NULL */

/* Whether the broker's own user runs it, rather than root or systemd. */
bool launcher_is_manual(const Launcher *launcher);

/* The command for "start" or "stop", as it would be typed; NULL if there is none. */
const char *launcher_command(Arena *arena, const Launcher *launcher, const char *verb);

Launcher launcher_copy(Arena *arena, const Launcher *launcher);

/* One JSON object. Reading takes NULL, and gives LAUNCHER_UNKNOWN for what it does not know. */
const char *launcher_to_json(Arena *arena, const Launcher *launcher);
Launcher launcher_from_json(Arena *arena, const struct cJSON *json);

#endif
