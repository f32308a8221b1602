/* What the parts of a checkup share. */
#ifndef AMQTOP_CHECKS_CHECKUP_EXAM_H
#define AMQTOP_CHECKS_CHECKUP_EXAM_H

#include "probes/checks/case.h"
#include "probes/model/checkup.h"

/* One item under examination. */
typedef struct {
    Arena *arena; /* the checkup's */
    const Case *c;
    const Broker *broker;
    CheckupItem *item;
} Exam;

typedef void Examiner(const Exam *exam);

/* The format gives the detail. */
void exam_report(const Exam *exam, Condition condition, const char *format, ...) PRINTF_LIKE(3, 4);
void exam_mend(const Exam *exam, const char *format, ...) PRINTF_LIKE(2, 3);

/* The mend of adding `line` to the broker's section of the config. */
void exam_mend_config(const Exam *exam, const char *line);

/* The mend for whatever only the broker's own user may see. */
void exam_mend_by_sudo(const Exam *exam);

Examiner exam_ssh, exam_jolokia, exam_login;

/* These need the host in sight. */
Examiner exam_sudo, exam_open_files, exam_io, exam_base, exam_config, exam_store, exam_lock,
    exam_log, exam_kernel_log, exam_start;

#endif
