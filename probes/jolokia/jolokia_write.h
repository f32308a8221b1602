/* Changes a broker through its Jolokia agent. A change is sent once, on a connection of its own. */
#ifndef AMQTOP_JOLOKIA_JOLOKIA_WRITE_H
#define AMQTOP_JOLOKIA_JOLOKIA_WRITE_H

#include "probes/jolokia/jolokia.h"

/* Calls `operation`, or else sets `attribute` to the only argument. */
typedef struct {
    const char *mbean;     /* as the agent gave it */
    const char *operation; /* as in "purge()"; the signature is sent only for an overload */
    const char *attribute;
    Strings arguments; /* numbers and flags as text too; NULL is Java's null */
} JmxChange;

typedef struct {
    bool untouched; /* the change failed, and the broker certainly did nothing */
    Number count;   /* what the operation returned, if that is a number; else UNKNOWN */
} JmxResult;

/* Callers distinguish these failures:
 *   ERROR_UNCERTAIN  the change may have been made; check the broker, and do not send it again
 *   ERROR_FORBIDDEN  the site's policy denies it; try no other spelling or route */
bool jolokia_change(Jolokia *jolokia, const JmxChange *change, JmxResult *result, Deadline deadline,
                    Error *error);

typedef struct {
    const char *attribute;
    const char *during, *after; /* the attribute's value during the operation, and after it */
} JmxSetting;

/* Sets an attribute of the same MBean, calls the operation, and sets the attribute back. All
 * three go in one POST, so the attribute is restored even if amqtop is killed. The operation
 * must be overloaded, because its plain name is sent first to test the policy. */
bool jolokia_change_with_setting(Jolokia *jolokia, const JmxChange *change, JmxSetting setting,
                                 Deadline deadline, Error *error);

/* False if Jolokia would misread an argument. jolokia_change() sends nothing in that case. */
bool jolokia_check_change(const JmxChange *change, Error *error);

/* Describes the call for a plan. No argument may be NULL. */
const char *jolokia_describe(Arena *arena, const JmxChange *change);

#endif
