#include "tui/daemon/service_log.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "views/widgets/text.h"

static const int PRIORITIES[] = {
    [SEVERITY_INFO] = LOG_INFO, [SEVERITY_WARNING] = LOG_WARNING, [SEVERITY_CRITICAL] = LOG_CRIT};

/* The variable is inherited even if the stream has been redirected; see systemd.exec(5). */
static bool goes_to_journald(Arena *arena)
{
    struct stat stream;
    return fstat(STDERR_FILENO, &stream) == 0 &&
           str_equal(
               getenv("JOURNAL_STREAM"),
               arena_printf(arena, "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino));
}

void service_log(Severity severity, const char *pair, const char *format, ...)
{
    Arena *arena = arena_new();
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(arena, format, args);
    va_end(args);
    const char *prefix = goes_to_journald(arena)
                             ? arena_printf(arena, "<%d>", PRIORITIES[severity])
                             : arena_printf(arena, "%s %s ", format_date(arena, clock_wall()),
                                            severity_name(severity));
    text = text_clean(arena, pair ? arena_printf(arena, "%s: %s", pair, text) : text);
    fputs(arena_printf(arena, "%s%s\n", prefix, text), stderr);
    arena_free(arena);
}
