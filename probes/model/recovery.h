/* How a broker's opening of the store is going, and why a broker is down or started again. */
#ifndef AMQTOP_MODEL_RECOVERY_H
#define AMQTOP_MODEL_RECOVERY_H

#include "probes/base/arena.h"
#include "probes/base/clock.h"
#include "probes/base/number.h"
#include "probes/model/trend.h"

typedef enum { RECOVERY_ADVANCING, RECOVERY_STALLED, RECOVERY_FAILED } RecoveryState;

typedef struct {
    RecoveryState state;
    const char *phase;           /* "replaying the journal" */
    const char *store;           /* its label, or NULL */
    Number store_number, stores; /* n of m, from 1 */
    double percent;              /* of all the stores together; NAN if unknown */
    Number bytes_done, bytes_total;
    Trend rate;          /* bytes */
    Millis eta, elapsed; /* or UNKNOWN */
    Strings evidence;
} Recovery;

typedef struct {
    const char *title;        /* "rebuild the index" */
    const char *loss;         /* what it costs */
    const char *instructions; /* may have several lines */
} RecoveryOption;

typedef struct {
    const char *cause;   /* a fixed word, such as "oom-killer" or "journal-damaged" */
    const char *summary; /* as a clause that follows the broker's name */
    const char *quote;   /* the line that shows it, or NULL */
    WallTime at;         /* or UNKNOWN */
    Number attempts;     /* failed starts in a row */
    bool crash_loop;
    ARRAY(RecoveryOption) recovery_options; /* from least loss to most */
} Diagnosis;

/* What a host's kernel counts of the device or NFS mount under the store. */
typedef struct {
    const char *source;          /* such as "nfs filer:/mq" or "sdb1"; NULL if nothing is counted */
    double read_ms, write_ms;    /* for one request, lately; NAN if there was none */
    Trend read_rate, write_rate; /* bytes */
} StoreIo;

#endif
