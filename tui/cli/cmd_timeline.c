/* `amqtop timeline`: prints the events of the pair or of a bundle, or a draft post-mortem. */
#include "probes/base/format.h"
#include "probes/base/shared.h"
#include "probes/history/action_records.h"
#include "probes/history/replay_cursor.h"
#include "tui/cli/commands.h"
#include "tui/cli/time_option.h"
#include "views/output/post_mortem.h"

/* If only one of the two times has a date, the other is taken from the same day or night. */
static bool parse_period(Arena *arena, const Args *args, WallTime now, Period *period, Error *error)
{
    NamedTime since = {.first = UNKNOWN}, until = {.last = INT64_MAX, .dateless = true};
    TimeReference from_now = {now, now, false};
    if (args->until && !time_option_parse(arena, "--until", args->until, from_now, &until, error))
        return false;
    TimeReference before_end = {now, until.dateless ? now : until.last, false};
    if (args->since && !time_option_parse(arena, "--since", args->since, before_end, &since, error))
        return false;
    if (args->since && args->until)
        time_option_parse(arena, "--until", args->until, (TimeReference){now, since.first, true},
                          &until, error);
    *period = (Period){since.first, until.last};
    return period->since <= period->until ||
           FAIL(error, ERROR_MALFORMED, "--since is %s, which is after --until, %s",
                format_date(arena, period->since), format_date(arena, period->until));
}

static const Snapshot *open_bundle(Arena *arena, const char *path, BundleTexts *texts, Error *error)
{
    ReplayCursor *bundle = replay_cursor_open(path, error);
    if (!bundle)
        return NULL;
    ReplayFrames frames = replay_cursor_frames(bundle);
    const Snapshot *snapshot = replay_cursor_snapshot(bundle, frames.items[frames.count - 1]);
    Strings names = replay_cursor_text_names(bundle);
    FOR_EACH (const char *, name, names)
        *ARRAY_PUSH(arena, texts->list) =
            (BundleText){arena_strdup(arena, *name),
                         .text = arena_strdup(arena, replay_cursor_text(bundle, *name))};
    bool is_whole = snapshot->timeline && !replay_cursor_has_failed(bundle);
    replay_cursor_close(bundle);
    if (is_whole)
        return snapshot;
    shared_release(snapshot);
    error_set(error, ERROR_MALFORMED,
              "the events in %s are damaged, or from a later release; copy the file again", path);
    return NULL;
}

static int print_timeline(Arena *arena, const Args *args, const PairConfig *pair)
{
    Error error = {0};
    Period period;
    BundleTexts texts = {0};
    const Snapshot *snapshot = NULL;
    /* A mistyped time is refused before anybody logs in. */
    if (pair && parse_period(arena, args, clock_wall(), &period, &error))
        watch_stop(command_poll_pair(pair, &snapshot));
    else if (!pair)
        snapshot = open_bundle(arena, args->operand, &texts, &error);
    if (!snapshot || (!pair && !parse_period(arena, args, snapshot->wall_at, &period, &error))) {
        shared_release(snapshot);
        return command_fail(error.text);
    }
    if (args->markdown) {
        ActionRecords records =
            action_records_parse(arena, pair ? action_texts_read(arena, pair->name) : texts);
        post_mortem_print(stdout, snapshot, period, &records);
    } else {
        (args->json ? timeline_print_json : timeline_print_text)(stdout, snapshot, period);
    }
    shared_release(snapshot);
    return EXIT_OK;
}

int command_timeline(const Args *args, const PairConfig *pair)
{
    if (args->json && args->markdown)
        return command_fail("give --json or --markdown, not both");
    Arena *arena = arena_new();
    int code = print_timeline(arena, args, pair);
    arena_free(arena);
    return code;
}
