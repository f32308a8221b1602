/* What a job is asked to do, and where it runs. */
#ifndef AMQTOP_WATCH_JOB_REQUEST_H
#define AMQTOP_WATCH_JOB_REQUEST_H

#include "probes/model/snapshot.h"

typedef struct Job Job;
typedef struct JobKind JobKind;

typedef struct {
    const JobKind *kind;
    size_t broker; /* an index into the pair */

    /* Each kind says which of these it uses. The strings are copied, and may be NULL. */
    const char *subject, *qualifier; /* the two parts of an object's name */
    int subject_kind;                /* distinguishes objects of one name */
    const char *origin, *cause;      /* a group of dead letters */
    const char *search;
    Number position; /* the row of a long list that is wanted first; see job_seek() */
} JobRequest;

/* The jobs of one watch. */
typedef struct {
    struct ObservationStore *observations;
    const struct BrokerLinks *links; /* one for each broker */
    struct Recorder *recorder;
    Job *first;
} JobList;

#endif
