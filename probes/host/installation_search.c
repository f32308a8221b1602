#include "probes/host/installation_search.h"

#include "probes/base/path.h"
#include "probes/base/str.h"

static const char INSTALLATIONS_TEXT[] = {
#include "probes/host/scripts/installations.sh.inc"
};
static const Script INSTALLATIONS = {"installations", INSTALLATIONS_TEXT, 1 << 20};

typedef struct {
    const char *base;
    const char *real; /* the base with its links followed */
    Launch launch;
} Candidate;

typedef struct {
    Arena *arena;
    /* The first is blank, and absorbs any line that comes before a "base". */
    ARRAY(Candidate) candidates;
} Search;

static const char *copy_unless_empty(Arena *arena, const char *text)
{
    return *text ? arena_strdup(arena, text) : NULL;
}

static void read_line(Search *search, OutputWalk *walk)
{
    Arena *arena = search->arena;
    Candidate *latest = &search->candidates.items[search->candidates.count - 1];
    if (output_is(walk, "base")) {
        const char *base = path_resolve(arena, "/", walk->rest);
        *ARRAY_PUSH(arena, search->candidates) = (Candidate){base, base, {.pid = UNKNOWN}};
    } else if (output_is(walk, "real")) {
        latest->real = copy_unless_empty(arena, walk->rest);
    } else if (output_is(walk, "origin")) {
        latest->launch.paths.origin = copy_unless_empty(arena, walk->rest);
    } else if (output_is(walk, "launcher")) {
        LauncherKind kind = launcher_kind_named(take_word(&walk->rest));
        latest->launch.launcher = (Launcher){kind, .name = copy_unless_empty(arena, walk->rest)};
    } else if (output_is(walk, "account")) {
        latest->launch.account = copy_unless_empty(arena, walk->rest);
    } else if (output_is(walk, "uri")) {
        latest->launch.uri = copy_unless_empty(arena, walk->rest);
    } else if (output_is(walk, "property")) {
        *ARRAY_PUSH(arena, latest->launch.properties) = arena_strdup(arena, walk->rest);
    }
}

/* The first candidate that is the installation at `base`, even under another path. The script
 * prints its better sources first. */
static Candidate *find_named(Search *search, const char *base)
{
    const char *real = NULL;
    FOR_EACH (Candidate, candidate, search->candidates)
        if (candidate->base && str_equal(candidate->base, base))
            real = candidate->real;
    FOR_EACH (Candidate, candidate, search->candidates)
        if (real && str_equal(candidate->real, real))
            return candidate;
    return NULL;
}

/* A service outranks a mere directory, which may be an old version that was left behind. Classic
 * outranks Artemis. */
static int rank(const Candidate *candidate)
{
    return (candidate->launch.launcher.name ? 2 : 0) +
           (launch_product(&candidate->launch) == PRODUCT_CLASSIC);
}

static Candidate *find_best(Search *search, Error *error)
{
    Candidate *best = NULL;
    FOR_EACH (Candidate, candidate, search->candidates)
        if (candidate->real && (!best || rank(candidate) > rank(best)))
            best = candidate;
    if (!best) {
        error_set(error, ERROR_NOT_FOUND, "no installation was found; set `base` to its directory");
        return NULL;
    }
    Strings equally_ranked = {0};
    FOR_EACH (Candidate, candidate, search->candidates)
        if (candidate->real && rank(candidate) == rank(best) &&
            !strings_contain(equally_ranked, candidate->real))
            *ARRAY_PUSH(search->arena, equally_ranked) = candidate->real;
    if (equally_ranked.count == 1)
        return best;
    error_set(error, ERROR_NOT_FOUND, "several brokers are installed; set `base` to one of %s",
              str_join(search->arena, equally_ranked, ", "));
    return NULL;
}

static bool list_candidates(const HostQuery *query, const char *base, Deadline deadline,
                            Search *search, Error *error)
{
    Reading reading;
    Buf *output = remote_run(query->remote, &INSTALLATIONS, ARGUMENTS(base), deadline, &reading);
    if (!output)
        return FAIL(error, reading.error.kind, "cannot search for the installation: %s",
                    reading.error.text);
    *search = (Search){.arena = query->scratch};
    *ARRAY_PUSH(search->arena, search->candidates) = (Candidate){0};
    for (OutputWalk walk = output_walk(search->arena, output->data); output_next(&walk);)
        read_line(search, &walk);
    return true;
}

const char *installation_find_unit(const HostQuery *query, const char *base, Deadline deadline)
{
    Search search;
    if (!base || !list_candidates(query, base, deadline, &search, &(Error){0}))
        return NULL;
    const Candidate *found = find_named(&search, base);
    bool is_unit = found && found->launch.launcher.kind == LAUNCHER_UNIT;
    return is_unit ? found->launch.launcher.name : NULL;
}

Launch *installation_search(const HostQuery *query, Error *error)
{
    const char *base = path_resolve(query->scratch, "/", query->config->base);
    Search search;
    if (!list_candidates(query, base, query->deadline, &search, error))
        return NULL;
    Candidate *found = base ? find_named(&search, base) : find_best(&search, error);
    if (base && !found)
        error_set(error, ERROR_NOT_FOUND, "no broker is installed at %s; correct `base`", base);
    return found ? &found->launch : NULL;
}
