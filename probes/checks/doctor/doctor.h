/* The checks of `amqtop doctor`: which connections, permissions and paths work for each broker,
 * what amqtop cannot do without them, and how to fix them. The checks make no requests of their
 * own, and only interpret the observations of an ordinary poll. Each row of ITEMS in doctor.c is
 * one line of the report. */
#ifndef AMQTOP_CHECKS_DOCTOR_DOCTOR_H
#define AMQTOP_CHECKS_DOCTOR_DOCTOR_H

#include "probes/model/doctor.h"
#include "probes/model/observations.h"

/* Returns a shared value that the caller releases. The result does not point into the arguments. */
const DoctorReport *doctor_run(const PairConfig *pair, const Snapshot *snapshot,
                               const Observations observed[PAIR_SIZE]);

#endif
