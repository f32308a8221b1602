/* What amqtop can and cannot see of a pair, and how to mend that. A shared value. */
#ifndef AMQTOP_MODEL_CHECKUP_H
#define AMQTOP_MODEL_CHECKUP_H

#include "probes/model/snapshot.h"

/* In rising order of what decides the exit code. */
typedef enum {
    CONDITION_WORKS,
    CONDITION_UNTRIED,  /* it is not needed, or cannot be tried just now */
    CONDITION_NOTE,     /* it does not work, and amqtop does well without */
    CONDITION_WARNING,  /* it does not work, and part of the pair is unseen */
    CONDITION_UNSEEN,   /* no link leads to the broker */
    CONDITION_CRITICAL, /* a configured link fails, or the store is out of order */
} Condition;

/* One link, permission or path. */
typedef struct {
    const char *id;
    const char *broker; /* NULL for what is on this machine */
    Condition condition;
    const char *detail;
    const char *loss;    /* what amqtop cannot do without it; NULL unless it does not work */
    const char *mend;    /* the same */
    const char *sudoers; /* a line for the broker's host that the mend needs, or NULL */
} CheckupItem;

typedef struct {
    const char *pair;
    ARRAY(CheckupItem) items; /* broker by broker, then this machine's */
} Checkup;

const char *condition_name(Condition condition);
Tone condition_tone(Condition condition);
Tristate condition_works(Condition condition);

int checkup_exit_code(const Checkup *checkup);

#endif
