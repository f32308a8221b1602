/* How mKahaDB names the directories of its stores, and chooses a destination's store. */
#ifndef AMQTOP_CHECKS_MKAHADB_H
#define AMQTOP_CHECKS_MKAHADB_H

#include "probes/model/installation.h"

enum { MKAHADB_NAME_LIMIT = 64 }; /* mKahaDB keeps this many trailing characters */
#define MKAHADB_CATCH_ALL "#210"

typedef struct {
    char text[MKAHADB_NAME_LIMIT + 1];
} StoreName;

/* The directory name for a pattern or for one destination. A NULL pattern is the catch-all. */
StoreName mkahadb_name(DestinationKind kind, const char *pattern);

/* Derives the filter from a directory name. Returns false if the name was truncated or belongs to
 * no filter. mKahaDB does not escape `#`, so the result is a best guess: where the filters are
 * known, compare with mkahadb_name() instead. */
bool mkahadb_read_name(Arena *arena, const char *directory, StoreFilter *filter);

/* Undoes the escaping in a directory name, as far as possible. */
char *mkahadb_decode(Arena *arena, const char *directory);

/* Like mkahadb_decode(), but returns "everything else" for the catch-all. */
const char *mkahadb_label(Arena *arena, const char *directory);

/* Whether `pattern`, with its wildcards and commas, covers `name`. */
bool mkahadb_matches(const char *pattern, const char *name);

/* The filter whose store takes the destination, or NULL. `*ambiguous` is set if another ties with
 * it, so that the broker's choice may change from one start to the next. */
const StoreFilter *mkahadb_choose(StoreFilters filters, DestinationKind kind, const char *name,
                                  bool *ambiguous);

/* The directory in which `filter` stores the destination. */
StoreName mkahadb_directory(const StoreFilter *filter, DestinationKind kind, const char *name);

#endif
