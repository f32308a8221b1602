/* The jobs of the broker's scheduler: messages that it will put on a destination later. */
#ifndef AMQTOP_MODEL_SCHEDULED_H
#define AMQTOP_MODEL_SCHEDULED_H

#include "probes/base/error.h"
#include "probes/model/message_page.h"

typedef struct {
    const char *id;          /* usually that of the message */
    const char *destination; /* such as queue://orders; NULL if it is not known */
    WallTime due_at;         /* UNKNOWN from JMX, which gives only `due_text` */
    const char *due_text;    /* in the broker's time zone; or NULL */
    WallTime scheduled_at;   /* or UNKNOWN */
    const char *cron;        /* or NULL */
    Millis delay, period;
    Number repeats; /* that are still to come after the next run; -1 for no end */
    Number size;    /* of the message, in bytes; or UNKNOWN */
} ScheduledJob;

/* A shared value. */
typedef struct {
    Error error;
    ReadProgress progress;
    const char *method;       /* "journals" or "jmx"; NULL until the jobs have been read */
    const char *source;       /* a sentence that says where they were read */
    const char *caveat;       /* why jobs may be missing; NULL if the list is complete */
    ARRAY(ScheduledJob) jobs; /* the soonest first */
} ScheduledJobs;

#endif
