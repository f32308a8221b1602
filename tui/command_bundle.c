/* `amqtop bundle`: saves an incident's evidence as one file. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "probes/base/format.h"
#include "probes/base/json_out.h"
#include "probes/base/shared.h"
#include "probes/history/bundle.h"
#include "probes/watch/job.h"
#include "tui/commands.h"
#include "tui/prompt.h"
#include "views/text.h"

enum { EXIT_INCOMPLETE = 1 };

static const char *default_name(Arena *arena, const char *pair)
{
    char date[32];
    struct tm utc;
    strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){clock_wall() / SECOND}, &utc));
    char *name = arena_printf(arena, "%s-%s.amqtop", pair, date);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '_';
    return name;
}

static const Exhibits *wait_for_exhibits(Watch *watch, Job *job)
{
    Bell bell = watch_bell(watch);
    for (bell_clear(bell); !job_is_done(job); bell_clear(bell)) {
        prompt_answer_on_terminal(watch);
        wait_for(bell.fd, POLLIN, deadline_in(SECOND, NULL));
    }
    return job_value(job);
}

static bool gather(Arena *arena, const PairConfig *pair, Bundle *bundle, Error *error)
{
    const Snapshot *snapshot = NULL;
    Watch *watch = command_look(pair, (WatchOptions){0}, &snapshot);
    Job *jobs[PAIR_SIZE];
    const Exhibits *exhibits[PAIR_SIZE];
    for (size_t i = 0; i < PAIR_SIZE; i++)
        jobs[i] = job_start(watch, (JobRequest){&JOB_EXHIBITS, i, NULL});
    for (size_t i = 0; i < PAIR_SIZE; i++)
        exhibits[i] = wait_for_exhibits(watch, jobs[i]);
    watch_stop(watch);
    bool made = bundle_make(arena, pair, snapshot, exhibits, bundle, error);
    for (size_t i = 0; i < PAIR_SIZE; i++)
        shared_release(exhibits[i]);
    shared_release(snapshot);
    return made;
}

static bool refuse_path(const char *path, Error *error)
{
    return FAIL(error, ERROR_FAILED, "cannot save %s: %s; name another file with --output", path,
                strerror(errno));
}

/* Asked before the pair is looked at, and made only afterwards: Ctrl-C leaves no empty file. */
static bool is_free(const char *path, Error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0)
        errno = EEXIST;
    return errno == ENOENT || refuse_path(path, error);
}

static bool save(const char *path, Bytes bytes, Error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (!file)
        return refuse_path(path, error);
    bool written = fwrite(bytes.data, bytes.length, 1, file) == 1;
    if (fclose(file) == 0 && written)
        return true;
    refuse_path(path, error);
    unlink(path);
    return false;
}

static void put_texts(JsonOut *out, const char *key, Strings texts)
{
    json_begin_array(out, key);
    FOR_EACH (const char *, text, texts)
        json_put_text(out, NULL, *text);
    json_end_array(out);
}

static void print_json(const char *path, const Bundle *bundle)
{
    JsonOut out = {.lined_depth = 2};
    json_begin_object(&out, NULL);
    json_put_number(&out, "schema", 1);
    json_put_text(&out, "file", path);
    json_put_number(&out, "bytes", (Number)bundle->file.length);
    json_put_number(&out, "records", bundle->records);
    json_put_number(&out, "events", bundle->events);
    put_texts(&out, "texts", bundle->texts);
    put_texts(&out, "missing", bundle->missing);
    json_end_object(&out);
    puts(buf_text(&out.text));
    buf_free(&out.text);
}

static void print_text(Arena *arena, const char *path, const Bundle *bundle)
{
    printf("Saved %s%s: %s, %s, %s, %s\n", text_clean(arena, path),
           bundle->missing.count ? ", incomplete" : "",
           format_plural(arena, bundle->records, "record"),
           format_plural(arena, bundle->events, "event"),
           format_plural(arena, (Number)bundle->texts.count, "text"),
           format_bytes(arena, (double)bundle->file.length));
    FOR_EACH (const char *, missing, bundle->missing)
        printf("  missing %s\n", text_clean(arena, *missing));
    puts("Whatever is named like a password was removed. Open it with `amqtop replay FILE`.");
}

int command_bundle(const Args *args, const PairConfig *pair)
{
    Arena *arena = arena_new();
    const char *path = args->output ? args->output : default_name(arena, pair->name);
    Bundle bundle = {0};
    Error error = {0};
    bool saved = is_free(path, &error) && gather(arena, pair, &bundle, &error) &&
                 save(path, bundle.file, &error);
    if (saved && args->json)
        print_json(path, &bundle);
    else if (saved)
        print_text(arena, path, &bundle);
    arena_free(arena);
    return !saved ? command_refuse(error.text) : bundle.missing.count ? EXIT_INCOMPLETE : EXIT_FINE;
}
