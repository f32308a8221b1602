/* Makes journal files in a temporary directory, without using the product's writer. */
#ifndef AMQTOP_TESTS_JOURNAL_FIXTURE_H
#define AMQTOP_TESTS_JOURNAL_FIXTURE_H

#include "probes/kahadb/format/record.h"

/* A record to write. A member that is NULL or 0 is left out. */
typedef struct {
    KahaCommand command;
    const char *queue, *topic;
    const char *id, *subscription, *payload;
    int transaction;
    bool spans_stores; /* the transaction is as mKahaDB writes it */
    int rewritten_from;
    const char *job;     /* the id in a scheduler's command */
    int64_t numbers[10]; /* further fields, by their number */
} RecordSpec;

/* Adds a batch of one record, with a checksum. */
void fixture_batch(Buf *file, RecordSpec spec);

/* For cmocka's groups: these make and remove the directory, and point XDG_STATE_HOME into it. */
int fixture_begin(void **state);
int fixture_end(void **state);

const char *fixture_directory(const char *name); /* creates it if necessary */
const char *fixture_path(const char *directory, int id);
void fixture_write(const char *directory, int id, const void *bytes, size_t length);

/* Writes the batches and an end marker, and empties `file`. */
void fixture_finish(const char *directory, int id, Buf *file);

#endif
