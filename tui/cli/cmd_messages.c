/* `amqtop browse` and `amqtop find`, which read messages and change nothing. */
#include <unistd.h>

#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/messages/describe.h"
#include "probes/messages/reader.h"
#include "probes/messages/selector_match.h"
#include "probes/messages/trace.h"
#include "probes/model/names.h"
#include "probes/openwire/codec.h"
#include "probes/openwire/message_line.h"
#include "probes/watch/refresh.h"
#include "tui/cli/commands.h"
#include "views/output/messages_print.h"

enum {
    PROGRESS_INTERVAL = 200, /* milliseconds */
    TERMINAL_MESSAGES = 20,  /* shown on a terminal without --head or --tail */
    TEXT_BODY_LIMIT = 1024 * 1024,
};

/* The pair, polled once */

typedef struct {
    Watch *watch;
    PairState state;
    PairAccess access;
    Millis progress_at;
    bool progress_shown;
} PolledPair;

static void show_progress(void *context, Number done, Number total, const char *unit)
{
    PolledPair *polled = context;
    if (total <= 0 || clock_now() - polled->progress_at < PROGRESS_INTERVAL)
        return;
    polled->progress_at = clock_now();
    polled->progress_shown = true;
    fprintf(stderr, "\rRead %lld of %lld %s; Ctrl-C cancels\033[K", (long long)done,
            (long long)total, unit);
}

static void clear_progress(PolledPair *polled)
{
    if (polled->progress_shown)
        fputs("\r\033[K", stderr);
    polled->progress_shown = false;
}

static void poll_pair(PolledPair *polled, const PairConfig *pair)
{
    polled->watch = command_poll_pair(pair, &polled->state.snapshot);
    observations_copy(watch_observations(polled->watch), polled->state.observed);
    polled->progress_at = clock_now();
    polled->access = (PairAccess){pair,
                                  watch_links(polled->watch),
                                  polled->state.snapshot,
                                  polled->state.observed,
                                  .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
                                  .context = polled};
}

static void release_pair(PolledPair *polled)
{
    clear_progress(polled);
    pair_state_release(&polled->state);
    if (polled->watch)
        watch_stop(polled->watch);
}

static int fail(const Args *args, const Error *error)
{
    if (args->json) {
        JsonOut json = json_document_begin(1);
        json_put_text(&json, "error", error->text);
        json_document_print(stdout, &json);
    }
    return command_fail(error->text);
}

/* browse */

typedef struct {
    JmsMessage message;
    Number position;
} KeptMessage;

typedef struct {
    const Args *args;
    Arena *arena;
    PolledPair polled;
    MessageReader *reader;
    MessageQuery query;
    Printer printer;
    JsonOut json;
    ARRAY(KeptMessage) newest_first;
} BrowseCommand;

static bool parse_query(BrowseCommand *command, Error *error)
{
    const Args *args = command->args;
    const char *count = args->tail ? args->tail : args->head;
    MessageQuery *query = &command->query;
    *query = (MessageQuery){{args->selector, args->grep, NULL},
                            .from_newest = args->tail != NULL,
                            .limit = count ? number_parse(count, 10) : 0};
    if (args->head && args->tail)
        return FAIL(error, ERROR_MALFORMED, "give --head or --tail, not both");
    if (count && query->limit < 1)
        return FAIL(error, ERROR_MALFORMED,
                    "%s takes a number of messages from 1 up, not \"%.40s\"",
                    args->tail ? "--tail" : "--head", count);
    if (!count && !args->json && isatty(STDOUT_FILENO))
        query->limit = TERMINAL_MESSAGES;
    return !args->selector || selector_check(args->selector, error);
}

/* Without a running broker that lists the queue, any host will do for the journals. */
static bool choose_broker(const BrowseCommand *command, size_t *broker, Error *error)
{
    const Snapshot *snapshot = command->polled.state.snapshot;
    const Catalog *catalog = snapshot->catalog;
    const char *name = command->args->broker;
    for (*broker = 0; name && *broker < BROKER_COUNT(snapshot); ++*broker)
        if (str_equal(snapshot->brokers[*broker].name, name))
            return true;
    *broker = catalog->destinations.count ? catalog->destinations.items[0].broker
              : catalog->stores.count     ? catalog->stores.items[0].broker
                                          : 0;
    const Broker *peer = snapshot_peer(snapshot, 0);
    if (name)
        return FAIL(error, ERROR_MALFORMED, "there is no broker %.80s; choose %s%s%s", name,
                    snapshot->brokers[0].name, peer ? " or " : "", peer ? peer->name : "");
    return true;
}

/* A queue's name may have a colon too, so the queue is tried first. */
static bool open_reader(BrowseCommand *command, Error *error)
{
    const char *name = command->args->operand;
    const PairAccess *access = &command->polled.access;
    size_t broker;
    if (!choose_broker(command, &broker, error))
        return false;
    const char *target = queue_in_address(name) ? name : queue_address(command->arena, name);
    command->reader = reader_open(access, broker, target, error);
    if (!command->reader && error->kind == ERROR_NOT_FOUND && target != name && strchr(name, ':'))
        command->reader = reader_open(access, broker, name, error);
    if (!command->reader)
        return false;
    const MessageSource *source = reader_source(command->reader);
    return !(command->query.from_newest && source->lacks_newest) ||
           FAIL(error, ERROR_FAILED, "the newest messages of %.200s cannot be read safely. %s",
                name, str_join(command->arena, source->caveats, " "));
}

/* A reader that closes the pipe, such as head, ends the browse. */
static bool print_message(void *context, const JmsMessage *message, Number position, Error *error)
{
    BrowseCommand *command = context;
    clear_progress(&command->polled);
    if (command->args->json) {
        json_begin_object(&command->json, NULL);
        message_line_put(&command->json, message);
        json_put_number(&command->json, "position", position + 1);
        json_end_object(&command->json);
        fputs(buf_text(&command->json.text), stdout);
        buf_clear(&command->json.text);
    } else {
        Arena *scratch = arena_new();
        Message described = message_describe(scratch, message, position, TEXT_BODY_LIMIT);
        browse_print_message(&command->printer, &described, reader_source(command->reader)->total);
        arena_free(scratch);
    }
    return !ferror(stdout) || FAIL(error, ERROR_CLOSED, "the output could not be written");
}

static bool keep_message(void *context, const JmsMessage *message, Number position, Error *error)
{
    BrowseCommand *command = context;
    KeptMessage *kept = ARRAY_PUSH(command->arena, command->newest_first);
    kept->position = position;
    return codec_copy_message(command->arena, message, &kept->message, error);
}

/* Prints the oldest first, also for --tail. */
static bool print_messages(BrowseCommand *command, QueryResult *result, Error *error)
{
    ReaderVisitor *visit = command->query.from_newest ? keep_message : print_message;
    bool ok = reader_read(command->reader, command->query, visit, command, result, error);
    for (size_t left = command->newest_first.count; ok && left; left--) {
        const KeptMessage *kept = &command->newest_first.items[left - 1];
        ok = print_message(command, &kept->message, kept->position, error);
    }
    clear_progress(&command->polled);
    return ok;
}

static int print_browse(BrowseCommand *command)
{
    const Args *args = command->args;
    if (args->json) {
        command->json = json_document_begin(2);
        json_begin_array(&command->json, "messages");
    }
    QueryResult result;
    Error error = {0};
    bool ok = print_messages(command, &result, &error);
    MessageSource source = *reader_source(command->reader);
    if (command->polled.state.snapshot->catalog->both_brokers && !args->broker) {
        source.caveats.capacity = 0;
        *ARRAY_PUSH(command->arena, source.caveats) =
            "Both brokers are active, and each has its own messages; choose one with --broker.";
    }
    BrowseSummary summary = {
        .name = args->operand,
        .source = &source,
        .filtered = args->selector || args->grep,
        .stopped_early = !args->head && !args->tail && result.next < source.total,
        .shown = result.matched,
        .examined = result.next,
        .unreadable = result.gone,
    };
    if (args->json) {
        json_end_array(&command->json);
        browse_put_summary(&command->json, &summary);
        json_put_text(&command->json, "error", ok ? NULL : error.text);
        json_document_print(stdout, &command->json);
    } else if (ok) {
        browse_print_summary(&command->printer, &summary);
    }
    if (!ok) /* main() reports a failed write */
        return ferror(stdout) ? EXIT_OK : command_fail(error.text);
    bool satisfied = result.matched && result.matched == command->query.limit;
    return result.gone || (source.complete == NO && !satisfied) ? EXIT_WARNING : EXIT_OK;
}

int command_browse(const Args *args, const PairConfig *pair)
{
    BrowseCommand command = {args, arena_new(), .printer = printer_for(stdout)};
    Error error = {0};
    bool parsed = parse_query(&command, &error);
    if (parsed)
        poll_pair(&command.polled, pair);
    bool opened = parsed && open_reader(&command, &error);
    clear_progress(&command.polled);
    int code = opened   ? print_browse(&command)
               : parsed ? fail(args, &error)
                        : command_fail(error.text);
    reader_free(command.reader);
    release_pair(&command.polled);
    arena_free(command.arena);
    return code;
}

/* find */

static bool trace_directory(Arena *arena, const Args *args, Trace *trace, Error *error)
{
    KahaSource *source = kaha_source_local((KahaSourceOptions){0});
    KahaStores stores;
    bool traced =
        kaha_find_stores(source, arena, kaha_local_path(arena, args->dir), &stores, error) &&
        trace_stores(arena, source, stores, (StoreScannerOptions){0}, args->operand, trace, error);
    kaha_source_free(source);
    return traced;
}

int command_find(const Args *args, const PairConfig *pair)
{
    Arena *arena = arena_new();
    PolledPair polled = {0};
    Trace trace;
    Error error = {0};
    if (!args->dir)
        poll_pair(&polled, pair);
    bool traced = args->dir ? trace_directory(arena, args, &trace, &error)
                            : trace_pair(arena, &polled.access, args->operand, &trace, &error);
    clear_progress(&polled);
    if (traced && args->json)
        trace_print_json(stdout, &trace);
    else if (traced)
        trace_print_text(stdout, &trace, args->dir ? NULL : pair->command);
    int code = !traced ? fail(args, &error) : trace.messages.count ? EXIT_OK : EXIT_WARNING;
    release_pair(&polled);
    arena_free(arena);
    return code;
}
