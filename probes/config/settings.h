/* Checked settings, as one section of the file or the command line gave them. */
#ifndef AMQTOP_CONFIG_SETTINGS_H
#define AMQTOP_CONFIG_SETTINGS_H

#include "probes/config/keys.h"

typedef struct {
    const ConfigKey *key;
    const char *value; /* in its one spelling */
    const char *where; /* "FILE:LINE", or "-o" */
} Setting;

/* No two are rivals. */
typedef ARRAY(Setting) Settings;

/* `name` is spelt as an IniEntry's key is. The error starts with `where`. */
bool setting_check(const char *where, const char *name, const RawValue *typed, Setting *setting,
                   Error *error);

/* The one that sets the same thing as `key`, or NULL. */
Setting *settings_find(Settings settings, const ConfigKey *key);

/* Adds `setting`, in place of its rival if it has one. */
void settings_put(Arena *arena, Settings *settings, Setting setting);

/* Fills the fields of `scope` in `config`, which is a PairConfig or a BrokerConfig. */
void settings_store(Arena *arena, Settings settings, KeyScope scope, void *config);

#endif
