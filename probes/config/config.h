/* Makes one pair's settings out of the config file and the command line. */
#ifndef AMQTOP_CONFIG_CONFIG_H
#define AMQTOP_CONFIG_CONFIG_H

#include "probes/base/error.h"
#include "probes/config/pair.h"

/* What the command line said; zeroed for nothing. */
typedef struct {
    const char *file;
    const char *pair;
    const char *hosts; /* HOST,HOST; no file is read then */
    Strings overrides; /* KEY=VALUE or BROKER.KEY=VALUE */
    bool read_only;
    AllowWords allow_words;
} ConfigRequest;

/* The result belongs to the arena. An error names the file and line, or the option, and the mend.
 */
bool config_load(Arena *arena, const ConfigRequest *request, PairConfig *pair, Error *error);

typedef ARRAY(PairConfig) PairConfigs;

/* The same for every pair in the file, unless the request names one. */
bool config_load_all(Arena *arena, const ConfigRequest *request, PairConfigs *pairs, Error *error);

#endif
