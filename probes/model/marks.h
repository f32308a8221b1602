/* What actions leave in `.amqtop/`, in the store's folder, for every operator to see. A string may
 * be NULL and a number UNKNOWN, unless it says otherwise. */
#ifndef AMQTOP_MODEL_MARKS_H
#define AMQTOP_MODEL_MARKS_H

#include "probes/base/buf.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"

enum {
    MARKS_VERSION = 1,
    MARKS_LEASE = 15 * SECOND, /* a procedure that is silent for this long has been abandoned */
};

typedef struct {
    const char *key, *value; /* a NULL value is unset */
} MarkNote;

typedef ARRAY(MarkNote) MarkNotes;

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
    const char *run;    /* names the run that may write the mark */
    const char *target; /* its operands */
    WallTime beat_at;   /* its last sign of life, by a host's clock */
    Millis silence;     /* since then */
    Strings begun, done;
    MarkNotes notes;
} ProcedureMark;

/* A broker that is meant to stay down. */
typedef struct {
    const char *broker; /* never NULL */
    const char *by;
    const char *reason; /* the command that set it, after "amqtop " */
    WallTime since;
    const char *means; /* "systemctl mask activemq.service"; NULL if only this mark holds it */
    Tristate outlasts_reboot;
    const char *file;        /* its name in `.amqtop/`; history keeps neither this nor the next */
    const char *host, *base; /* for a colleague who calls the broker by another name */
} HoldMark;

/* Who contained a split-brain, and how. */
typedef struct {
    const char *by;
    WallTime since;
    const char *survivor, *loser;
    MarkNotes notes; /* history does not keep these */
} ContestedMark;

/* A queue whose rotation has begun and not ended, so that its head is at its tail. */
typedef struct {
    const char *file;    /* its name in `.amqtop/`; never NULL */
    const char *queue;   /* NULL if the mark is unreadable */
    const char *command; /* that finishes it, after "amqtop " */
    const char *by;
    WallTime horizon;  /* by the broker's clock: what it took in up to then has yet to be moved */
    bool flow_control; /* ProducerFlowControl was on, and has to be put back */
    Number page_size;  /* the MaxPageSize to put back; UNKNOWN if it was left alone */
} RotationMark;

typedef struct {
    bool known; /* false: the folder could not be read, which is not the same as empty */
    ARRAY(ProcedureMark) procedures; /* by name; `stop` and `contain` may run beside another */
    ARRAY(HoldMark) holds;           /* `broker` is as this pair calls it, if it is one of them */
    const ContestedMark *contested;  /* NULL without the mark */
    ARRAY(RotationMark) rotations;   /* history keeps only the findings about these */
    WallTime repaired_at;            /* when a contested store was last replaced; else 0 */
} Marks;

/* Each gives NULL if there is none. */
const ProcedureMark *marks_procedure(const Marks *marks, const char *name);
const HoldMark *marks_hold(const Marks *marks, const char *broker);
const RotationMark *marks_rotation(const Marks *marks, const char *file);
const char *notes_get(MarkNotes notes, const char *key);

/* Adds what history keeps each change of, such as " failover=running held=mq-a". */
void marks_add_standing(Buf *text, const Marks *marks);

/* Copies both into `arena`, in place of any earlier value. */
void notes_set(Arena *arena, MarkNotes *notes, const char *key, const char *value);

/* "ann@laptop runs failover: step 2 of 6, Stop mq-a", "failover by ann@laptop stopped at..." */
const char *procedure_mark_describe(Arena *arena, const ProcedureMark *mark);
/* "`amqtop X` carries it on; `amqtop X --rollback` undoes it" */
const char *procedure_mark_advice(Arena *arena, const ProcedureMark *mark);
/* "mq-b is held down by ann@laptop since ..." */
const char *hold_mark_describe(Arena *arena, const HoldMark *mark);
/* "outlasts a reboot", and so on. */
const char *hold_reboot_clause(Tristate outlasts_reboot);

#endif
