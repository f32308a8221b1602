/* A bundle is the evidence of an incident in one file: a small history database, with logs and
 * configuration as texts, and with secrets masked. */
#ifndef AMQTOP_HISTORY_BUNDLE_H
#define AMQTOP_HISTORY_BUNDLE_H

#include "probes/history/snapshot_codec.h"
#include "probes/model/bundle_text.h"

typedef struct {
    ByteSpan file;
    Number records, events;
    Strings texts;   /* the names of the texts */
    Strings missing; /* what could not be included, and why */
} Bundle;

/* Builds a bundle from `now`, the pair's recent history, its configuration and the texts from its
 * hosts. The result belongs to the arena. */
bool bundle_build(Arena *arena, const PairConfig *pair, const Snapshot *now,
                  const BundleTexts *const bundle_texts[PAIR_SIZE], Bundle *bundle, Error *error);

const char *bundle_name(Arena *arena, const char *pair); /* PAIR-20260302T091240Z.amqtop */

/* Creates a new file that is private to the user. A failure leaves no file. */
bool bundle_save(const Bundle *bundle, const char *path, Error *error);

#endif
