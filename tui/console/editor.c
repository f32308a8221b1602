#include "tui/console/editor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "probes/base/child.h"

/* The editor is in amqtop's process group, so the keys that send a signal reach both. Ctrl-C and
 * Ctrl-\ are meant for the editor alone. Ctrl-Z must stop both, so that the shell takes over. */
static const struct {
    int number;
    void (*handler)(int);
} KEY_SIGNALS[] = {{SIGINT, SIG_IGN}, {SIGQUIT, SIG_IGN}, {SIGTSTP, SIG_DFL}};

static const char *editor_command(void)
{
    const char *visual = getenv("VISUAL"), *editor = getenv("EDITOR");
    return visual && *visual ? visual : editor && *editor ? editor : "vi";
}

/* The variable is a shell command, which may have arguments. The editor writes to stderr, because
 * stdout may be a pipe for --json. Returns 0, or an errno. */
static int run_and_wait(Arena *arena, const char *path, int *status)
{
    const char *command = arena_printf(arena, "%s \"$1\"", editor_command());
    pid_t pid = fork();
    if (pid == 0) {
        child_reset_signals();
        if (!isatty(STDOUT_FILENO))
            dup2(STDERR_FILENO, STDOUT_FILENO);
        else
            dup2(STDOUT_FILENO, STDERR_FILENO);
        closefrom(STDERR_FILENO + 1);
        execl("/bin/sh", "sh", "-c", command, "sh", path, (char *)NULL);
        _exit(127); /* as the shell does for a command that it cannot run */
    }
    return pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0 ? errno : 0;
}

static int run_on_terminal(Arena *arena, const char *path, int *status)
{
    struct termios modes;
    bool has_modes = tcgetattr(STDIN_FILENO, &modes) == 0;
    struct sigaction handlers[COUNT_OF(KEY_SIGNALS)];
    sigset_t keys, mask;
    sigemptyset(&keys);
    for (size_t i = 0; i < COUNT_OF(KEY_SIGNALS); i++) {
        sigaction(KEY_SIGNALS[i].number, &(struct sigaction){.sa_handler = KEY_SIGNALS[i].handler},
                  &handlers[i]);
        sigaddset(&keys, KEY_SIGNALS[i].number);
    }
    pthread_sigmask(SIG_UNBLOCK, &keys, &mask);
    int cause = run_and_wait(arena, path, status);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    for (size_t i = 0; i < COUNT_OF(KEY_SIGNALS); i++)
        sigaction(KEY_SIGNALS[i].number, &handlers[i], NULL);
    if (has_modes) /* keys that were meant for the editor must not answer the next prompt */
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes);
    return cause;
}

/* Returns why the edit does not count, or "". */
static const char *describe_failure(Arena *arena, int cause, int status)
{
    enum { NOT_FOUND = 127 };
    const char *editor = editor_command();
    if (cause || (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND))
        return arena_printf(arena, "the editor \"%.200s\" could not be run (%s); set EDITOR",
                            editor, strerror(cause ? cause : ENOENT));
    if (WIFSIGNALED(status))
        return arena_printf(arena, "the editor \"%.200s\" was ended by signal %d", editor,
                            WTERMSIG(status));
    return WEXITSTATUS(status) ? arena_printf(arena, "the editor \"%.200s\" exited with status %d",
                                              editor, WEXITSTATUS(status))
                               : "";
}

void editor_answer(Engine *engine, const Prompt *prompt)
{
    Arena *arena = arena_new();
    int status = 0, cause = run_on_terminal(arena, prompt->file, &status);
    engine_answer(engine, prompt, describe_failure(arena, cause, status));
    arena_free(arena);
}
