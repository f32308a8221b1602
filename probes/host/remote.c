#include "probes/host/remote.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "probes/base/str.h"

struct Remote {
    Ssh *ssh;
    Shell *shell;
    char *user;
    bool stuck;
    Buf output;
};

Remote *remote_new(Ssh *ssh)
{
    Remote *remote = xcalloc(1, sizeof *remote);
    *remote = (Remote){ssh, .shell = shell_new(ssh, NULL)};
    return remote;
}

void remote_free(Remote *remote)
{
    if (!remote)
        return;
    shell_free(remote->shell);
    buf_free(&remote->output);
    free(remote->user);
    free(remote);
}

void remote_set_user(Remote *remote, const char *user)
{
    if (str_equal(user, remote->user))
        return;
    shell_free(remote->shell);
    free(remote->user);
    remote->user = user ? xstrdup(user) : NULL;
    remote->shell = shell_new(remote->ssh, user);
    remote->stuck = false;
}

Deadline remote_deadline(const Remote *remote, Millis usual, const Wakeup *cancel)
{
    return deadline_in(ssh_limit(remote->ssh, usual), cancel);
}

const char *timeout_argument(Arena *arena, const Remote *remote, Millis usual)
{
    Millis limit = remote_deadline(remote, usual, NULL).at - clock_now();
    return number_argument(arena, (limit + SECOND / 2) / SECOND);
}

void remote_reset(Remote *remote)
{
    shell_reset(remote->shell);
    remote->stuck = false;
}

static bool receive(Remote *remote, Deadline deadline, Error *error)
{
    bool done = shell_receive(remote->shell, &remote->output, deadline, error);
    remote->stuck = !done && error->kind == ERROR_TIMEOUT;
    return done;
}

Buf *remote_run(Remote *remote, const Script *script, Strings arguments, Deadline deadline,
                Reading *reading)
{
    Error *error = &reading->error;
    *error = (Error){0};
    FOR_EACH (const char *, argument, arguments)
        if (!*argument)
            *argument = "";
    /* The late output of a stuck script is of unknown age, so it is dropped. */
    bool done = !remote->stuck || receive(remote, deadline, error);
    reading->asked = clock_now();
    done = done && shell_send(remote->shell, script, arguments, deadline, error) &&
           receive(remote, deadline, error);
    reading->answered = clock_now();
    if (!done)
        return NULL;
    buf_add_text(&remote->output, "");
    return &remote->output;
}

bool remote_start_shell(Remote *remote, const char *user, Deadline deadline, Error *error)
{
    remote_set_user(remote, user);
    return remote->stuck || shell_start(remote->shell, deadline, error);
}

const char *number_argument(Arena *arena, Number number)
{
    return known(number) ? arena_printf(arena, "%" PRId64, number) : NULL;
}

const char *pid_argument(Arena *arena, const ProcessTable *table)
{
    return table->own ? number_argument(arena, table->own->pid) : NULL;
}

Strings arguments_join(Arena *arena, Strings first, Strings rest)
{
    Strings all = {0};
    FOR_EACH (const char *, argument, first)
        *ARRAY_PUSH(arena, all) = *argument;
    FOR_EACH (const char *, argument, rest)
        *ARRAY_PUSH(arena, all) = *argument;
    return all;
}

OutputWalk output_walk(Arena *arena, char *output)
{
    OutputWalk walk = {.arena = arena};
    walk.unread = output;
    return walk;
}

bool output_next(OutputWalk *walk)
{
    walk->rest = strsep(&walk->unread, "\n");
    if (!walk->rest || str_equal(walk->rest, "data"))
        return false;
    walk->keyword = take_word(&walk->rest);
    if (!*walk->rest)
        *ARRAY_PUSH(walk->arena, walk->flags) = walk->keyword;
    return true;
}

bool output_is(const OutputWalk *walk, const char *keyword)
{
    return str_equal(walk->keyword, keyword);
}

bool output_has_flag(const OutputWalk *walk, const char *flag)
{
    return strings_contain(walk->flags, flag);
}

char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t");
    *rest = word + strcspn(word, " \t");
    if (**rest)
        *(*rest)++ = '\0';
    return word;
}

void skip_words(char **rest, int count)
{
    while (count--)
        take_word(rest);
}

Number take_number(char **rest)
{
    return number_parse(take_word(rest), 10);
}

WallTime take_time(char **rest)
{
    char *word = take_word(rest), *end = NULL;
    double seconds = strtod(word, &end);
    return end != word && seconds >= 0 && seconds < 1e11 ? (WallTime)(seconds * SECOND) : UNKNOWN;
}
