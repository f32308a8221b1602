/* The marker files that actions leave in `.amqtop/` in the store directory, where every operator's
 * amqtop finds them. Unless a comment says otherwise, a string may be NULL and a number UNKNOWN. */
#ifndef AMQTOP_MODEL_MARKERS_H
#define AMQTOP_MODEL_MARKERS_H

#include "probes/base/buf.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum {
    MARKER_VERSION = 1,
    HEARTBEAT_TIMEOUT = 15 * SECOND, /* a procedure with no heartbeat for this long is abandoned */
};

typedef struct {
    const char *key, *value; /* a NULL value is unset */
} MarkerNote;

typedef ARRAY(MarkerNote) MarkerNotes;

/* A procedure that has begun and not ended. */
typedef struct {
    const char *name;     /* "rebuild-index"; never NULL */
    const char *command;  /* resumes it, without "amqtop "; NULL if the marker is unreadable */
    const char *rollback; /* the command that undoes it */
    const char *by;       /* "ann@laptop" */
    WallTime started_at, updated_at;
    Number step, steps;  /* the last step that was begun, counted from 1; and their number */
    const char *title;   /* of that step */
    const char *problem; /* the error that stopped the procedure, if it could be recorded */
    bool running;        /* false: the procedure was interrupted, or failed */

    /* These are needed to resume the procedure. The history does not store them. */
    const char *run;       /* identifies the run that may write the marker */
    const char *target;    /* the command's operands */
    WallTime heartbeat_at; /* by a host's clock */
    Millis heartbeat_age;
    Strings begun, done;
    MarkerNotes notes;
} ProcedureMarker;

/* A broker that is meant to stay down. */
typedef struct {
    const char *broker; /* never NULL */
    const char *by;
    const char *reason; /* the command that set the hold, without "amqtop " */
    WallTime since;
    const char *method; /* "systemctl mask activemq.service"; NULL if there is only this marker */
    Tristate survives_reboot;
    const char *file; /* the name in `.amqtop/`; the history stores neither this nor the next */
    const char *host, *base; /* identify the broker if a colleague's config names it differently */
} HoldMarker;

/* Marks a store to which two brokers have written, and says who contained the split-brain. */
typedef struct {
    const char *by;
    WallTime since;
    const char *survivor, *loser;
    MarkerNotes notes; /* the history does not store these */
} ContestedMarker;

/* A queue whose rotation has begun and not ended, so that its oldest messages are at the back. */
typedef struct {
    const char *file;    /* the name in `.amqtop/`; never NULL */
    const char *queue;   /* NULL if the marker is unreadable */
    const char *command; /* finishes the rotation, without "amqtop " */
    const char *by;
    WallTime cutoff;   /* messages that arrived up to this broker time have yet to be moved */
    bool flow_control; /* ProducerFlowControl was on, and has to be restored */
    Number page_size;  /* the MaxPageSize to restore; UNKNOWN if it was not changed */
} RotationMarker;

typedef struct {
    bool known; /* false: the directory could not be read, which is not the same as empty */
    /* Sorted by name. `stop` and `contain` may run at the same time as another procedure. */
    ARRAY(ProcedureMarker) procedures;
    ARRAY(HoldMarker) holds; /* `broker` is this config's name for it, if it is in the pair */
    const ContestedMarker *contested; /* NULL if there is no such marker */
    ARRAY(RotationMarker) rotations;  /* the history stores only the findings about these */
    WallTime repaired_at; /* when a contested store was last replaced; not positive if never */
} Markers;

/* These return NULL if there is no such marker or note. */
const ProcedureMarker *markers_find_procedure(const Markers *markers, const char *name);
const HoldMarker *markers_find_hold(const Markers *markers, const char *broker);
const RotationMarker *markers_find_rotation(const Markers *markers, const char *file);
const char *notes_get(MarkerNotes notes, const char *key);

/* Adds a summary such as " failover=running held=mq-a". The history saves a record whenever this
 * summary changes. */
void markers_add_summary(Buf *text, const Markers *markers);

/* Sets or replaces a note. The key and the value are copied into `arena`. */
void notes_set(Arena *arena, MarkerNotes *notes, const char *key, const char *value);

/* "ann@laptop runs failover: step 2 of 6, Stop mq-a", "failover by ann@laptop stopped at..." */
const char *procedure_marker_describe(Arena *arena, const ProcedureMarker *marker);
/* "`amqtop X` resumes it; `amqtop X --rollback` undoes it" */
const char *procedure_marker_advice(Arena *arena, const ProcedureMarker *marker);
/* "mq-b is held down by ann@laptop since ..." */
const char *hold_marker_describe(Arena *arena, const HoldMarker *marker);
/* "outlasts a reboot", and so on. */
const char *hold_reboot_clause(Tristate survives_reboot);

#endif
