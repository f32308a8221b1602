/* The table of config keys. To add a key, add a row in keys.c and a field in pair.h or
 * thresholds.h. */
#ifndef AMQTOP_CONFIG_KEYS_H
#define AMQTOP_CONFIG_KEYS_H

#include "probes/config/values.h"

typedef enum {
    SCOPE_PAIR,   /* a field of PairConfig */
    SCOPE_BROKER, /* a field of BrokerConfig; under [pair] it applies to both brokers */
} KeyScope;

typedef struct {
    const char *name;
    const ValueKind *kind;
    KeyScope scope;
    size_t offset; /* of the field */
    const char *help;
    const char *choice; /* keys with the same `choice` are alternatives; may be NULL */
} ConfigKey;

extern const ConfigKey CONFIG_KEYS[];
extern const size_t CONFIG_KEY_COUNT;

const ConfigKey *key_find(const char *name); /* or NULL */

/* Whether the two keys set the same thing, so that one replaces the other. */
bool keys_conflict(const ConfigKey *a, const ConfigKey *b);

#endif
