/* What amqtop can and cannot see of a pair, and how to mend that. A shared value. */
#ifndef AMQTOP_MODEL_DOCTOR_H
#define AMQTOP_MODEL_DOCTOR_H

#include "probes/model/snapshot.h"

/* In rising order of what decides the exit code. */
typedef enum {
    CONDITION_WORKS,
    CONDITION_UNTRIED,     /* it is not needed, or cannot be tried just now */
    CONDITION_NOTE,        /* it does not work, and amqtop does well without */
    CONDITION_WARNING,     /* it does not work, and part of the pair is unseen */
    CONDITION_UNREACHABLE, /* no link leads to the broker */
    CONDITION_CRITICAL,    /* a configured link fails, or the store is out of order */
} Condition;

/* One link, permission or path. */
typedef struct {
    const char *id;
    const char *broker; /* NULL for what is on this machine */
    Condition condition;
    const char *detail;
    const char *impact;  /* what amqtop cannot do without it; NULL unless it does not work */
    const char *fix;     /* the same */
    const char *sudoers; /* a line for the broker's host that the mend needs, or NULL */
} DoctorItem;

typedef struct {
    const char *pair;
    ARRAY(DoctorItem) items; /* broker by broker, then this machine's */
} DoctorReport;

const char *condition_name(Condition condition);
Tone condition_tone(Condition condition);
Tristate condition_works(Condition condition);

int doctor_exit_code(const DoctorReport *report);

#endif
