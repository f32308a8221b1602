#include "probes/base/debug_log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "probes/base/buf.h"
#include "probes/base/redact.h"

static int log_fd = -1;

bool debug_log_open(const char *path, Error *error)
{
    log_fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
    return log_fd >= 0 || FAIL(error, ERROR_FAILED,
                               "cannot open the debug log %s: %s; give --debug-log another file",
                               path, strerror(errno));
}

bool debug_log_is_on(void)
{
    return log_fd >= 0;
}

static bool is_simple_word(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr("_-+.,:/#", text[i]))
            return false;
    return true;
}

const char *debug_log_script_call(Arena *arena, const char *name, Strings arguments)
{
    if (!debug_log_is_on())
        return NULL;
    Buf call = {0};
    buf_add_text(&call, name);
    FOR_EACH (const char *, argument, arguments) {
        size_t length = *argument ? strlen(*argument) : 0;
        if (is_simple_word(*argument, length))
            buf_printf(&call, " %s", length ? *argument : "''");
        else
            buf_printf(&call, " (%zu bytes)", length);
    }
    return buf_finish(&call, arena);
}

/* An error puts a configured command in backticks, and redact() cannot recognise a password that a
 * command takes as a bare argument. So only single words survive between backticks. */
static const char *without_commands(Arena *arena, const char *text)
{
    Buf kept = {0};
    for (bool quoted = false; *text; quoted = !quoted) {
        size_t length = strcspn(text, "`");
        if (quoted && !is_simple_word(text, length))
            buf_add_text(&kept, "...");
        else
            buf_add(&kept, text, length);
        text += length;
        if (*text)
            buf_add(&kept, text++, 1);
    }
    return buf_finish(&kept, arena);
}

/* Cuts an error short where it begins to quote a broker's exception or the output of a configured
 * command. The first may repeat a selector or a message, and the second the command's arguments. */
static const char *without_quotation(Arena *arena, const char *text)
{
    static const char *const INTRODUCTIONS[] = {"the broker says", "it exited with"};
    for (size_t i = 0; i < COUNT_OF(INTRODUCTIONS); i++) {
        const char *found = strstr(text, INTRODUCTIONS[i]);
        const char *colon = found ? strchr(found, ':') : NULL;
        if (colon)
            text = arena_printf(arena, "%.*s: ...", (int)(colon - text), text);
    }
    return text;
}

/* Escapes every byte that is not printable ASCII, so that an event stays on one line and cannot
 * control the terminal that shows the log. */
static void add_escaped(Buf *line, const char *text)
{
    for (; *text; text++)
        if (*text >= ' ' && *text <= '~')
            buf_add(line, text, 1);
        else
            buf_printf(line, "\\x%02x", (unsigned char)*text);
}

static void add_time(Buf *line)
{
    WallTime now = clock_wall();
    struct tm date = {0};
    char text[32] = "";
    gmtime_r(&(time_t){now / SECOND}, &date);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &date);
    buf_printf(line, "%s.%03dZ", text, (int)(now % SECOND));
}

void debug_log(DebugEvent event, const char *format, ...)
{
    if (!debug_log_is_on())
        return;
    Arena *arena = arena_new();
    va_list arguments;
    va_start(arguments, format);
    const char *what = arena_vprintf(arena, format, arguments);
    va_end(arguments);

    bool failed = event.error && event.error->kind;
    Buf line = {0};
    add_time(&line);
    buf_printf(&line, " %d %s ", (int)getpid(), event.kind);
    add_escaped(&line, event.where ? event.where : "-");
    if (event.started)
        buf_printf(&line, " %" PRId64 "ms", clock_now() - event.started);
    else
        buf_add_text(&line, " -");
    buf_printf(&line, " [%s] ", event.result ? event.result : failed ? "failed" : "ok");
    add_escaped(&line, redact(arena, what));
    if (failed) {
        buf_add_text(&line, " | ");
        const char *error = without_quotation(arena, event.error->text);
        add_escaped(&line, redact(arena, without_commands(arena, error)));
    }
    buf_add_text(&line, "\n");
    ssize_t ignored = write(log_fd, line.data, line.length);
    (void)ignored;
    buf_free(&line);
    arena_free(arena);
}
