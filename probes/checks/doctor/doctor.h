/* Tells from the observations which links, permissions and paths work. Pure. */
#ifndef AMQTOP_CHECKS_DOCTOR_DOCTOR_H
#define AMQTOP_CHECKS_DOCTOR_DOCTOR_H

#include "probes/model/doctor.h"
#include "probes/model/observations.h"

/* A shared value for the caller. It keeps nothing of its arguments. */
const DoctorReport *doctor_run(const PairConfig *pair, const Snapshot *snapshot,
                               const Observations observed[PAIR_SIZE]);

#endif
