/* The JSON documents that amqtop stores: an object whose member "version" names its format. A
 * reader accepts exactly the version that it knows, and ignores members that it does not know, so
 * adding a member needs no new version. */
#ifndef AMQTOP_BASE_VERSIONED_H
#define AMQTOP_BASE_VERSIONED_H

#include "probes/base/error.h"
#include "probes/base/json.h"
#include "probes/base/json_out.h"

typedef struct {
    /* NULL if the document is missing, damaged or of another version. The tree and its strings
     * belong to the arena. */
    const cJSON *root;
    Number version; /* what the document states, or UNKNOWN */
} Versioned;

/* `text` and `path` may be NULL. A file of more than `max_bytes` counts as damaged. */
Versioned versioned_parse(Arena *arena, const char *text, Number version);
Versioned versioned_load(Arena *arena, const char *path, size_t max_bytes, Number version);

/* Opens the object and writes its version. The caller adds the other members, and then calls one
 * of the two functions below, which close the object and free the writer. */
void versioned_begin(JsonOut *out, Number version);
char *versioned_finish(JsonOut *out, Arena *arena);

/* Replaces the file, as state_write() does. If `path` is NULL because state_path() failed, it
 * returns false and leaves `error` as it is. */
bool versioned_save(JsonOut *out, const char *path, Error *error);

#endif
