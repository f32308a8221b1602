/* A history or a bundle, opened to be stepped through. It never changes the file. */
#ifndef AMQTOP_HISTORY_REPLAY_CURSOR_H
#define AMQTOP_HISTORY_REPLAY_CURSOR_H

#include "probes/base/error.h"
#include "probes/model/snapshot.h"

typedef struct ReplayCursor ReplayCursor;

typedef struct {
    Number id;
    WallTime at;
    Verdict verdict;
    bool changed; /* a role, the verdict or a finding did, since the one before */
} ReplayFrame;

typedef ARRAY(ReplayFrame) ReplayFrames; /* oldest first */

/* NULL unless the file has at least one record. */
ReplayCursor *replay_cursor_open(const char *path, Error *error);
void replay_cursor_close(ReplayCursor *cursor);

/* These three are borrowed until it is closed. */
ReplayFrames replay_cursor_frames(const ReplayCursor *cursor);
Strings replay_cursor_text_names(ReplayCursor *cursor);
const char *replay_cursor_text(ReplayCursor *cursor, const char *name); /* or NULL */

/* With the timeline up to then. For the caller to release; never NULL: a record that cannot be read
 * gives the verdict `unknown`, and says so. */
const Snapshot *replay_cursor_snapshot(ReplayCursor *cursor, ReplayFrame frame);

#endif
