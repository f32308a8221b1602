/* Every config key. A new one is a row in keys.c and a field in pair.h. */
#ifndef AMQTOP_CONFIG_KEYS_H
#define AMQTOP_CONFIG_KEYS_H

#include "probes/config/values.h"

typedef enum {
    SCOPE_PAIR,   /* a field of PairConfig */
    SCOPE_BROKER, /* a field of BrokerConfig; given for a pair, it applies to both */
} KeyScope;

typedef struct {
    const char *name;
    const ValueKind *kind;
    KeyScope scope;
    size_t offset; /* of the field */
    const char *help;
    const char *choice; /* keys that share this are ways to say one thing; else NULL */
} ConfigKey;

extern const ConfigKey CONFIG_KEYS[];
extern const size_t CONFIG_KEY_COUNT;

const ConfigKey *key_find(const char *name); /* or NULL */

/* Whether the two set the same thing, so that one displaces the other. */
bool keys_conflict(const ConfigKey *a, const ConfigKey *b);

#endif
