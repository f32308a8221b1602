/* A line of numbers about a broker, kept in the state directory from one run of amqtop to the next.
 * It is only a hint: a file that cannot be written, or is damaged, is ignored. */
#ifndef AMQTOP_HOST_HINT_FILE_H
#define AMQTOP_HOST_HINT_FILE_H

#include "probes/model/host.h"

typedef struct {
    const char *pair;
    const BrokerConfig *broker;
    const char *suffix; /* of the file's name, after "BROKER." */
    /* If this is set, the numbers are valid only for the table's own process. */
    const ProcessTable *table;
} HintFile;

void hint_file_save(HintFile file, const Number *numbers, size_t count);

/* A number that the file does not give is UNKNOWN. */
void hint_file_load(HintFile file, Number *numbers, size_t count);

#endif
