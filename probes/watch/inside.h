/* A Watch, for the files of this folder. */
#ifndef AMQTOP_WATCH_INSIDE_H
#define AMQTOP_WATCH_INSIDE_H

#include "probes/watch/job.h"
#include "probes/watch/questions.h"
#include "probes/watch/recorder.h"
#include "probes/watch/worker.h"

struct Watch {
    ObservationStore board;
    Wakeup stop;
    Questions *questions;
    BrokerLinks links[PAIR_SIZE];
    Worker *workers[PAIR_SIZE][PROBES];
    Recorder *recorder;
    Job *jobs; /* only the thread that started the watch touches them */
};

/* Cancels and frees every job. */
void jobs_stop(Watch *watch);

#endif
