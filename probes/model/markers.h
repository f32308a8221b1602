/* What actions leave in `.amqtop/`, in the store's folder, for every operator to see. A string may
 * be NULL and a number UNKNOWN, unless it says otherwise. */
#ifndef AMQTOP_MODEL_MARKERS_H
#define AMQTOP_MODEL_MARKERS_H

#include "probes/base/buf.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum {
    MARKER_VERSION = 1,
    HEARTBEAT_TIMEOUT =
        15 * SECOND, /* a procedure that is silent for this long has been abandoned */
};

typedef struct {
    const char *key, *value; /* a NULL value is unset */
} MarkerNote;

typedef ARRAY(MarkerNote) MarkerNotes;

/* A procedure that has begun and not ended. */
typedef struct {
    const char *name;     /* "rebuild-index"; never NULL */
    const char *command;  /* that carries it on, after "amqtop "; NULL if the mark is unreadable */
    const char *rollback; /* that undoes it */
    const char *by;       /* "ann@laptop" */
    WallTime started_at, updated_at;
    Number step, steps;  /* the last that was begun, from 1 */
    const char *title;   /* of that step */
    const char *problem; /* with which it stopped, if it could still say */
    bool running;        /* somebody is at it; else it was interrupted, or failed */

    /* For whoever carries it on; history does not keep these. */
    const char *run;       /* names the run that may write the mark */
    const char *target;    /* its operands */
    WallTime heartbeat_at; /* its last sign of life, by a host's clock */
    Millis heartbeat_age;  /* since then */
    Strings begun, done;
    MarkerNotes notes;
} ProcedureMarker;

/* A broker that is meant to stay down. */
typedef struct {
    const char *broker; /* never NULL */
    const char *by;
    const char *reason; /* the command that set it, after "amqtop " */
    WallTime since;
    const char *method; /* "systemctl mask activemq.service"; NULL if only this mark holds it */
    Tristate survives_reboot;
    const char *file;        /* its name in `.amqtop/`; history keeps neither this nor the next */
    const char *host, *base; /* for a colleague who calls the broker by another name */
} HoldMarker;

/* Who contained a split-brain, and how. */
typedef struct {
    const char *by;
    WallTime since;
    const char *survivor, *loser;
    MarkerNotes notes; /* history does not keep these */
} ContestedMarker;

/* A queue whose rotation has begun and not ended, so that its head is at its tail. */
typedef struct {
    const char *file;    /* its name in `.amqtop/`; never NULL */
    const char *queue;   /* NULL if the mark is unreadable */
    const char *command; /* that finishes it, after "amqtop " */
    const char *by;
    WallTime cutoff;   /* by the broker's clock: what it took in up to then has yet to be moved */
    bool flow_control; /* ProducerFlowControl was on, and has to be put back */
    Number page_size;  /* the MaxPageSize to put back; UNKNOWN if it was left alone */
} RotationMarker;

typedef struct {
    bool known; /* false: the folder could not be read, which is not the same as empty */
    ARRAY(ProcedureMarker) procedures; /* by name; `stop` and `contain` may run beside another */
    ARRAY(HoldMarker) holds;           /* `broker` is as this pair calls it, if it is one of them */
    const ContestedMarker *contested;  /* NULL without the mark */
    ARRAY(RotationMarker) rotations;   /* history keeps only the findings about these */
    WallTime repaired_at;              /* when a contested store was last replaced; else 0 */
} Markers;

/* Each gives NULL if there is none. */
const ProcedureMarker *markers_find_procedure(const Markers *markers, const char *name);
const HoldMarker *markers_find_hold(const Markers *markers, const char *broker);
const RotationMarker *markers_find_rotation(const Markers *markers, const char *file);
const char *notes_get(MarkerNotes notes, const char *key);

/* Adds what history keeps each change of, such as " failover=running held=mq-a". */
void markers_add_summary(Buf *text, const Markers *markers);

/* Copies both into `arena`, in place of any earlier value. */
void notes_set(Arena *arena, MarkerNotes *notes, const char *key, const char *value);

/* "ann@laptop runs failover: step 2 of 6, Stop mq-a", "failover by ann@laptop stopped at..." */
const char *procedure_marker_describe(Arena *arena, const ProcedureMarker *marker);
/* "`amqtop X` carries it on; `amqtop X --rollback` undoes it" */
const char *procedure_marker_advice(Arena *arena, const ProcedureMarker *marker);
/* "mq-b is held down by ann@laptop since ..." */
const char *hold_marker_describe(Arena *arena, const HoldMarker *marker);
/* "outlasts a reboot", and so on. */
const char *hold_reboot_clause(Tristate survives_reboot);

#endif
