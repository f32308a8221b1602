#include "probes/notify/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/json_out.h"
#include "probes/base/shared.h"

enum { FAILURES_BEFORE_OVERTAKING = 3, LATE_AFTER = MINUTE };

void outbox_free(Outbox *outbox)
{
    FOR_EACH (Outgoing *, notice, outbox->waiting)
        shared_release(*notice);
    free(outbox->waiting.items);
    *outbox = (Outbox){0};
}

void outbox_add(Outbox *outbox, const Outgoing *notice)
{
    Outgoing *copy = *HEAP_PUSH(outbox->waiting) = SHARED_NEW(Outgoing);
    Arena *arena = shared_arena(copy);
    *copy = *notice;
    copy->json = arena_strdup(arena, notice->json);
    copy->text = arena_strdup(arena, notice->text);
    copy->title = arena_strdup(arena, notice->title);
    outbox->retry_at = 0;
}

Outgoing *outbox_next(const Outbox *outbox, Millis now)
{
    if (!outbox->waiting.count)
        return NULL;
    Outgoing *oldest = outbox->waiting.items[0], *best = NULL;
    if (now >= outbox->retry_at)
        return oldest;
    for (size_t i = 1; i < outbox->waiting.count; i++) {
        Outgoing *notice = outbox->waiting.items[i];
        if (notice->urgent && !notice->failures)
            return notice;
        if (!best || notice->failures < best->failures)
            best = notice;
    }
    bool may_try = best && oldest->failures >= FAILURES_BEFORE_OVERTAKING &&
                   (outbox->may_overtake || !best->failures);
    return may_try ? best : NULL;
}

void outbox_remove(Outbox *outbox, Outgoing *notice)
{
    Outgoing **all = outbox->waiting.items;
    size_t index = 0;
    while (all[index] != notice)
        index++;
    memmove(all + index, all + index + 1, (--outbox->waiting.count - index) * sizeof(Outgoing *));
    shared_release(notice);
    if (index == 0)
        outbox->retry_at = 0;
}

void outbox_delivered(Outbox *outbox, Outgoing *notice)
{
    for (Outgoing **earlier = outbox->waiting.items; *earlier != notice; earlier++)
        (*earlier)->overtaken = true;
    outbox_remove(outbox, notice);
}

void outbox_failed(Outbox *outbox, Outgoing *notice, Millis now)
{
    outbox->may_overtake = notice == outbox->waiting.items[0];
    if (outbox->may_overtake)
        outbox->retry_at = now + MIN((Millis)SECOND << MIN(notice->failures, 8), OUTBOX_MAX_PAUSE);
    notice->failures++;
}

Outgoing *outbox_expired(const Outbox *outbox, WallTime now)
{
    Outgoing *oldest = outbox->waiting.count ? outbox->waiting.items[0] : NULL;
    bool expired = oldest && (outbox->waiting.count > OUTBOX_LIMIT ||
                              (oldest->failures && oldest->at < now - OUTBOX_MAX_AGE));
    return expired ? oldest : NULL;
}

char *outgoing_line(Arena *arena, const Outgoing *notice, WallTime now)
{
    bool late = notice->overtaken || notice->at < now - LATE_AFTER;
    const char *preface = late ? "This notice is late, and may be out of date.\n" : "";
    JsonOut json = {0};
    json_begin_object(&json, NULL);
    json_put_members(&json, notice->json);
    json_put_flag(&json, "late", tristate(late));
    json_put_text(&json, "text", arena_printf(arena, "%s%s", preface, notice->text));
    json_end_object(&json);
    buf_add_text(&json.text, "\n");
    return buf_finish(&json.text, arena);
}
