/* The result of `amqtop doctor`: what amqtop can and cannot access on a pair, and how to fix the
 * gaps. A DoctorReport is a shared value. */
#ifndef AMQTOP_MODEL_DOCTOR_H
#define AMQTOP_MODEL_DOCTOR_H

#include "probes/model/snapshot.h"

/* In rising order. The highest condition decides the exit code. */
typedef enum {
    CONDITION_WORKS,
    CONDITION_UNTRIED,     /* the item is not needed, or cannot be tested now */
    CONDITION_NOTE,        /* the item does not work, and amqtop can do without it */
    CONDITION_WARNING,     /* the item does not work, so part of the pair is not checked */
    CONDITION_UNREACHABLE, /* neither SSH nor Jolokia reaches the broker */
    CONDITION_CRITICAL,    /* a configured connection fails, or the store is faulty */
} Condition;

/* One connection, permission or path. */
typedef struct {
    const char *id;
    const char *broker; /* NULL for an item on this machine */
    Condition condition;
    const char *detail;
    const char *impact;  /* what amqtop cannot do without the item; NULL unless it fails */
    const char *fix;     /* NULL unless the item fails */
    const char *sudoers; /* a sudoers line that the fix needs on the broker's host, or NULL */
} DoctorItem;

typedef struct {
    const char *pair;
    ARRAY(DoctorItem) items; /* those of each broker, then those of this machine */
} DoctorReport;

const char *condition_name(Condition condition);
Tone condition_tone(Condition condition);
Tristate condition_works(Condition condition);

int doctor_exit_code(const DoctorReport *report);

#endif
