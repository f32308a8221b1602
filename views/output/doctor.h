/* The output of `amqtop doctor`. */
#ifndef AMQTOP_VIEWS_OUTPUT_DOCTOR_H
#define AMQTOP_VIEWS_OUTPUT_DOCTOR_H

#include <stdio.h>

#include "actions/engine/readiness.h"
#include "probes/model/doctor.h"

void doctor_print_text(FILE *out, const DoctorReport *report, ActionReadinessList actions);
void doctor_print_json(FILE *out, const DoctorReport *report, ActionReadinessList actions);

#endif
