/* A checkup of what a watch has seen so far. */
#ifndef AMQTOP_WATCH_CHECKUP_H
#define AMQTOP_WATCH_CHECKUP_H

#include "probes/model/doctor.h"
#include "probes/watch/watch.h"

/* `snapshot` is the watch's latest. Never NULL; the caller releases it. */
const DoctorReport *watch_doctor(Watch *watch, const Snapshot *snapshot);

#endif
