/* What the parts of a checkup share. */
#ifndef AMQTOP_CHECKS_DOCTOR_DOCTOR_CHECK_H
#define AMQTOP_CHECKS_DOCTOR_DOCTOR_CHECK_H

#include "probes/checks/roles/broker_facts.h"
#include "probes/model/doctor.h"

/* One item under examination. */
typedef struct {
    Arena *arena; /* the checkup's */
    const BrokerFacts *c;
    const Broker *broker;
    DoctorItem *item;
} DoctorCheck;

typedef void Examiner(const DoctorCheck *exam);

/* The format gives the detail. */
void exam_report(const DoctorCheck *exam, Condition condition, const char *format, ...)
    PRINTF_LIKE(3, 4);
void exam_mend(const DoctorCheck *exam, const char *format, ...) PRINTF_LIKE(2, 3);

/* The mend of adding `line` to the broker's section of the config. */
void exam_mend_config(const DoctorCheck *exam, const char *line);

/* The mend for whatever only the broker's own user may see. */
void exam_mend_by_sudo(const DoctorCheck *exam);

Examiner exam_ssh, exam_jolokia, exam_login;

/* These need the host in sight. */
Examiner exam_sudo, exam_open_files, exam_io, exam_base, exam_config, exam_store, exam_lock,
    exam_log, exam_kernel_log, exam_start;

#endif
