/* A history or a bundle, opened to be stepped through. It never changes the file. */
#ifndef AMQTOP_HISTORY_REEL_H
#define AMQTOP_HISTORY_REEL_H

#include "probes/base/error.h"
#include "probes/model/snapshot.h"

typedef struct Reel Reel;

typedef struct {
    Number id;
    WallTime at;
    Verdict verdict;
    bool changed; /* a role, the verdict or a finding did, since the one before */
} Frame;

typedef ARRAY(Frame) Frames; /* oldest first */

/* NULL unless the file has at least one record. */
Reel *reel_open(const char *path, Error *error);
void reel_close(Reel *reel);

/* These three are borrowed until it is closed. */
Frames reel_frames(const Reel *reel);
Strings reel_text_names(Reel *reel);
const char *reel_text(Reel *reel, const char *name); /* or NULL */

/* With the timeline up to then. For the caller to release; never NULL: a record that cannot be read
 * gives the verdict `unknown`, and says so. */
const Snapshot *reel_snapshot(Reel *reel, Frame frame);

#endif
