#include "probes/host/log/log_search.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>

#include "probes/base/path.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/host/log/log_records.h"

static const char SEARCH_TEXT[] = {
#include "probes/host/scripts/log_search.sh.inc"
};
static const Script SEARCH = {"log_search", SEARCH_TEXT, 8 << 20};

enum {
    SEARCH_LIMIT = 4 * SECOND,
    MAX_PAUSE = 5 * MINUTE,
    BOOT_TIME = MINUTE,
};

/* How likely a candidate is to be the log. The best comes last. */
typedef enum {
    MATCH_NONE,
    MATCH_JOURNAL_OUTPUT, /* the broker's output goes to journald, readable or not */
    MATCH_LOG_NAME,       /* the broker writes to it, and its name ends in .log */
    MATCH_USUAL_PLACE,
    MATCH_CONSOLE, /* it has the broker's messages, without times */
    MATCH_MESSAGES,
    MATCH_USUAL_IN_USE,
} Match;

typedef struct {
    const char *path;
    WallTime modified;
    bool has_text; /* or a rotated file beside it has */
    bool takes_output;
    LogTraits traits;
} Candidate;

typedef ARRAY(Candidate) Candidates;

/* The first candidate is blank, and absorbs any line that comes before a "candidate". */
static Candidates parse_candidates(Arena *arena, char *output)
{
    Candidates candidates = {0};
    Candidate *latest = ARRAY_PUSH(arena, candidates);
    for (OutputWalk walk = output_walk(arena, output); output_next(&walk);)
        if (output_is(&walk, "candidate")) {
            latest = ARRAY_PUSH(arena, candidates);
            latest->modified = take_time(&walk.rest);
            latest->has_text = take_number(&walk.rest) > 0;
            latest->path = walk.rest;
        } else if (output_is(&walk, "has")) {
            latest->has_text = latest->has_text || str_equal(take_word(&walk.rest), "rotated");
            latest->takes_output = latest->path && str_starts(latest->path, JOURNALD);
        } else if (output_is(&walk, "line")) {
            log_records_add(&(LogRecords){arena, .traits = &latest->traits}, "", walk.rest);
        }
    return candidates;
}

/* Not the audit log, nor that of the garbage collector or the web console. */
static bool has_log_name(const char *path)
{
    static const char *const OTHERS[] = {"*audit*",   "*gc*",       "*access*",
                                         "*request*", "*security*", "derby*"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        if (fnmatch(OTHERS[i], path_name(path), 0) == 0)
            return false;
    return str_ends(path, ".log");
}

/* log4j2 opens the file of every appender that is defined, even one that no logger uses. */
static Match match_of(const Candidate *candidate, const ProcessTable *table)
{
    WallTime started_at = table->own ? table->own->id->started_at : UNKNOWN;
    bool is_usual = str_equal(candidate->path, table->log);
    bool is_current = !known(started_at) || candidate->modified >= started_at;
    if (is_usual && is_current && candidate->has_text)
        return MATCH_USUAL_IN_USE;
    if (is_current && candidate->traits.has_broker_message)
        return candidate->traits.stamped ? MATCH_MESSAGES : MATCH_CONSOLE;
    if (is_usual)
        return MATCH_USUAL_PLACE;
    if (is_current && table->own && has_log_name(candidate->path))
        return MATCH_LOG_NAME;
    return candidate->takes_output ? MATCH_JOURNAL_OUTPUT : MATCH_NONE;
}

/* True if the result is certain. */
static bool run_search(LogSearch *search, Remote *remote, const ProcessTable *table,
                       const Wakeup *cancel)
{
    Arena *arena = arena_new();
    const char *usual = table->log && *table->log == '/' ? table->log : NULL;
    WallTime started_at = table->own ? table->own->id->started_at : UNKNOWN;
    const char *since = number_argument(arena, known(started_at) ? started_at / SECOND : UNKNOWN);
    Strings arguments = ARGUMENTS(pid_argument(arena, table), usual, log_unit_of(table),
                                  log_words(arena), since, timeout_argument(arena, remote, SECOND));
    Deadline deadline = remote_deadline(remote, SEARCH_LIMIT, cancel);
    Buf *output = remote_run(remote, &SEARCH, arguments, deadline, &(Reading){0});
    Candidates candidates = parse_candidates(arena, output ? output->data : NULL);

    Match best = MATCH_NONE;
    const char *path = NULL;
    FOR_EACH (const Candidate, candidate, candidates) {
        Match match = candidate->path && *candidate->path ? match_of(candidate, table) : MATCH_NONE;
        if (match > best) {
            best = match;
            path = candidate->path;
        }
    }
    if (path) {
        free(search->found);
        search->found = xstrdup(path);
    }
    arena_free(arena);
    return best >= MATCH_MESSAGES;
}

/* A booting JVM may open its log at any moment. */
static Millis next_pause(const LogSearch *search, const Process *own)
{
    bool booting = own && clock_now() - own->id->started_monotonic < BOOT_TIME;
    return booting ? SECOND : MIN(MAX(2 * search->pause, 5 * SECOND), MAX_PAUSE);
}

bool log_search(LogSearch *search, Remote *remote, ProcessTable *table, const Wakeup *cancel)
{
    const Process *own = table->own;
    if (own && (own->pid != search->pid || own->start_ticks != search->start_ticks))
        *search = (LogSearch){search->found, own->pid, own->start_ticks, .next_at = 0};
    Arena *arena = shared_arena(table);
    const char *before = arena_strdup(arena, search->found);
    if (table->installation && (own || !before) && clock_now() >= search->next_at) {
        bool settled = run_search(search, remote, table, cancel);
        search->pause = next_pause(search, own);
        search->next_at = settled ? INT64_MAX : clock_now() + search->pause;
    }
    if (!search->found || !table->installation)
        return false;
    table->log = arena_strdup(arena, search->found);
    FOR_EACH (Process, process, table->processes)
        if (process == own)
            process->log = table->log;
    return !str_equal(before, search->found);
}

const char *log_unit_of(const ProcessTable *table)
{
    const Launcher *launcher = table->installation ? &table->installation->launcher : NULL;
    if (table->log && str_starts(table->log, JOURNALD))
        return str_after(table->log, JOURNALD);
    return launcher && launcher->kind == LAUNCHER_UNIT ? launcher->name : NULL;
}
