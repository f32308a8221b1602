/* `amqtop replay`: steps through the history or a bundle, lists it, or prints a saved text. */
#include <string.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/history/db_fallback.h"
#include "tui/cli/commands.h"
#include "tui/cli/time_option.h"
#include "tui/console/console.h"
#include "views/output/print.h"
#include "views/widgets/text.h"

/* Returns the last frame at or before `at`, or the first frame if there is none. */
static size_t frame_at(ReplayFrames frames, WallTime at)
{
    size_t index = frames.count - 1;
    while (index && frames.items[index].at > at)
        index--;
    return index;
}

static void put_frames(JsonOut *out, ReplayFrames frames)
{
    json_begin_array(out, "records");
    FOR_EACH (const ReplayFrame, frame, frames) {
        json_begin_object(out, NULL);
        json_put_time(out, "at", frame->at);
        json_put_text(out, "verdict", verdict_name(frame->verdict));
        json_put_flag(out, "change", tristate(frame->changed));
        json_end_object(out);
    }
    json_end_array(out);
}

/* Prints `text`, or the lists of snapshots and texts if `text` is NULL. */
static int print_json(ReplayCursor *replay, const char *text)
{
    JsonOut out = json_document_begin(2);
    if (text) {
        json_put_text(&out, "text", text);
    } else {
        put_frames(&out, replay_cursor_frames(replay));
        json_put_texts(&out, "texts", replay_cursor_text_names(replay));
    }
    json_document_print(stdout, &out);
    return EXIT_OK;
}

/* Keeps newlines and tabs, and escapes all other control characters. */
static int print_text(Arena *arena, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\t\r\n");
        text_print(stdout, arena_strndup(arena, text, length));
        text += length + str_starts(text + length, "\r\n");
        if (*text)
            fputs(*text == '\r' ? "\\r" : *text == '\t' ? "\t" : "\n", stdout);
        text += *text != '\0';
    }
    return EXIT_OK;
}

static int show_text(Arena *arena, ReplayCursor *replay, const Args *args)
{
    const char *text = replay_cursor_text(replay, args->show);
    if (text)
        return args->json ? print_json(replay, text) : print_text(arena, text);
    Strings names = replay_cursor_text_names(replay);
    return command_fail(arena_printf(arena, "--show: there is no text \"%s\"; %s%s", args->show,
                                     names.count ? "there are " : "only a bundle has texts",
                                     str_join(arena, names, ", ")));
}

static int step_through(Arena *arena, ReplayCursor *replay, const Args *args,
                        const PairConfig *pair)
{
    ReplayFrames frames = replay_cursor_frames(replay);
    WallTime latest = frames.items[frames.count - 1].at;
    NamedTime at = {.last = latest};
    TimeReference reference = {pair ? clock_wall() : latest, latest, false};
    Error error = {0};
    if (args->at && !time_option_parse(arena, "--at", args->at, reference, &at, &error))
        return command_fail(error.text);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return command_fail("replay needs a terminal; without one, use --json or --show");
    int exit_code = 0;
    bool ran = console_replay(replay, frame_at(frames, at.last), pair ? pair->theme : args->theme,
                              !pair || pair->mouse, &exit_code, &error);
    return ran ? exit_code : command_fail(error.text);
}

static ReplayCursor *open_history(Arena *arena, const PairConfig *pair, Error *error)
{
    const char *path = history_path(arena, pair->name, error);
    if (path && access(path, F_OK) == 0)
        return replay_cursor_open(path, error);
    if (path)
        error_set(error, ERROR_FAILED, "%s has no history yet; the console and status record one",
                  pair->name);
    return NULL;
}

/* The hosts and their pair may each have a history, if both names have been in use. */
static void mention_former_history(Arena *arena, const Args *args, const PairConfig *pair)
{
    const char *hosts = args->config.hosts;
    const char *former = hosts ? config_name_of_hosts(arena, hosts) : pair->name;
    if (str_equal(former, pair->name) || !state_exists(former))
        return;
    const char *path = history_path(arena, former, &(Error){0});
    if (!path || access(path, F_OK) != 0)
        return;
    Buf note = {0};
    buf_printf(&note,
               "these hosts are now the pair %s. For their history as %s, run amqtop replay ",
               pair->name, former);
    buf_add_readable_word(&note, path);
    command_fail(buf_finish(&note, arena));
}

int command_replay(const Args *args, const PairConfig *pair)
{
    Arena *arena = arena_new();
    Error error = {0};
    ReplayCursor *replay =
        pair ? open_history(arena, pair, &error) : replay_cursor_open(args->operand, &error);
    int code = !replay      ? command_fail(error.text)
               : args->show ? show_text(arena, replay, args)
               : args->json ? print_json(replay, NULL)
                            : step_through(arena, replay, args, pair);
    if (replay)
        replay_cursor_close(replay);
    if (pair)
        mention_former_history(arena, args, pair);
    arena_free(arena);
    return code;
}
