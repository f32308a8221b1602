/* An incident's evidence as one file: a small history, with texts, and without secrets. */
#ifndef AMQTOP_HISTORY_BUNDLE_H
#define AMQTOP_HISTORY_BUNDLE_H

#include "probes/history/snapshot_codec.h"
#include "probes/model/bundle_text.h"

typedef struct {
    ByteSpan file;
    Number records, events;
    Strings texts;   /* their names */
    Strings missing; /* each says what, and why */
} Bundle;

/* Of `now`, the pair's recent history, its settings and the exhibits. All of it is in the arena. */
bool bundle_build(Arena *arena, const PairConfig *pair, const Snapshot *now,
                  const BundleTexts *const bundle_texts[PAIR_SIZE], Bundle *bundle, Error *error);

const char *bundle_name(Arena *arena, const char *pair); /* PAIR-20260302T091240Z.amqtop */

/* As a new file, private to the user. A failure leaves none. */
bool bundle_save(const Bundle *bundle, const char *path, Error *error);

#endif
