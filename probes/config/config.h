/* probes/config turns the config file and the command line into a PairConfig (pair.h).
 *
 * ini.c splits the file into sections and entries. keys.c lists every key, with the kind of its
 * value and the field that it sets. values.c checks each kind of value, and brings it into a
 * canonical form. config.c then merges the settings of a broker, and each source overrides those
 * before it:
 *
 *   [pair NAME], [broker NAME], -o KEY=VALUE, -o BROKER.KEY=VALUE
 *
 * The exception is `allow`, which -o can only narrow. No error quotes a password. */
#ifndef AMQTOP_CONFIG_CONFIG_H
#define AMQTOP_CONFIG_CONFIG_H

#include "probes/base/error.h"
#include "probes/config/pair.h"

/* What was given on the command line. A member that was not given is zero. */
typedef struct {
    const char *file;
    const char *pair;
    const char *hosts; /* HOST,HOST: the file's pair that has them, or else a pair of their own */
    Strings overrides; /* KEY=VALUE or BROKER.KEY=VALUE */
    bool read_only;
    AllowWords allow_words;
    /* Whether the user's ssh_config gives `local` or `localhost` a meaning; NULL for never. */
    bool (*is_ssh_alias)(const BrokerConfig *broker);
    const char *text; /* if set, it is read in place of the file's content */
} ConfigRequest;

/* The result belongs to the arena. An error names the file and line, or the option, and the fix. */
bool config_load(Arena *arena, const ConfigRequest *request, PairConfig *pair, Error *error);

typedef ARRAY(PairConfig) PairConfigs;

/* Loads every pair in the file, unless the request names one pair. */
bool config_load_all(Arena *arena, const ConfigRequest *request, PairConfigs *pairs, Error *error);

/* Gives the names of the file's pairs that the request's hosts could mean. */
bool config_pairs_of_hosts(Arena *arena, const ConfigRequest *request, Strings *names,
                           Error *error);

/* The name of a pair that is in no file: its hosts, sorted and joined with +. */
const char *config_name_of_hosts(Arena *arena, const char *hosts);

/* The path of the config file, which need not exist; or NULL. `given` is --config, or NULL. */
const char *config_path(Arena *arena, const char *given, Error *error);

#endif
