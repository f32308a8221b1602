/* Steps through the records of a history or a bundle. It adds nothing to the file. */
#ifndef AMQTOP_HISTORY_REPLAY_CURSOR_H
#define AMQTOP_HISTORY_REPLAY_CURSOR_H

#include "probes/base/error.h"
#include "probes/model/snapshot.h"

typedef struct ReplayCursor ReplayCursor;

typedef struct {
    Number id;
    WallTime at;
    Verdict verdict;
    bool changed; /* a role, the verdict or a finding changed since the previous frame */
} ReplayFrame;

typedef ARRAY(ReplayFrame) ReplayFrames; /* oldest first */

/* Returns NULL unless the file has at least one record. */
ReplayCursor *replay_cursor_open(const char *path, Error *error);
void replay_cursor_close(ReplayCursor *cursor);

/* The results of these three are borrowed until the cursor is closed. */
ReplayFrames replay_cursor_frames(const ReplayCursor *cursor);
Strings replay_cursor_text_names(ReplayCursor *cursor);
const char *replay_cursor_text(ReplayCursor *cursor, const char *name); /* or NULL */

/* Returns the frame's snapshot, with the events up to that time. The caller releases it. The result
 * is never NULL: an unreadable record gives the verdict `unknown`, with the reason. */
const Snapshot *replay_cursor_snapshot(ReplayCursor *cursor, ReplayFrame frame);

/* Whether the file has failed to give something since the last replay_cursor_snapshot() began. */
bool replay_cursor_has_failed(const ReplayCursor *cursor);

#endif
