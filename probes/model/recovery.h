/* The progress of a broker's store recovery, and the diagnosis of a broker that is down or has
 * restarted. */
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
    const char *store;           /* the label of the store that is being opened, or NULL */
    Number store_number, stores; /* n of m, from 1 */
    double percent;              /* of all the stores together; NAN if unknown */
    Number bytes_done, bytes_total;
    Trend rate;          /* bytes */
    Millis eta, elapsed; /* or UNKNOWN */
    Strings evidence;
} Recovery;

typedef struct {
    const char *title;        /* "rebuild the index" */
    const char *loss;         /* what this option loses */
    const char *instructions; /* may have several lines */
} RecoveryOption;

typedef struct {
    const char *cause;   /* a fixed word, such as "oom-killer" or "journal-damaged" */
    const char *summary; /* a clause that follows the broker's name */
    const char *quote;   /* the log line that shows the cause, or NULL */
    WallTime at;         /* or UNKNOWN */
    Number attempts;     /* failed starts in a row */
    bool crash_loop;
    ARRAY(RecoveryOption) recovery_options; /* the least destructive first */
} Diagnosis;

/* The kernel's I/O statistics for the device or NFS mount of the store. */
typedef struct {
    const char *source;          /* such as "nfs filer:/mq" or "sdb1"; NULL if nothing is counted */
    double read_ms, write_ms;    /* the recent time for one request; NAN if there was none */
    Trend read_rate, write_rate; /* bytes */
} StoreIo;

#endif
