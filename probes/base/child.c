#include "probes/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPORT_FD = 3, ERRORS_LIMIT = 4096, EXIT_CHECK_INTERVAL = 20 };

static void open_pipe(int ends[2])
{
    if (pipe2(ends, O_CLOEXEC) != 0)
        fatal("cannot create a pipe: %s; raise `ulimit -n`", strerror(errno));
}

static char **copy_vector(Arena *arena, Strings strings, size_t spare)
{
    char **vector = arena_alloc(arena, strings.count + spare + 1, sizeof *vector);
    for (size_t i = 0; i < strings.count; i++)
        vector[i] = arena_strdup(arena, strings.items[i]);
    return vector;
}

static bool is_overridden(const char *variable, Strings overrides)
{
    for (size_t i = 0; i < overrides.count; i++)
        if (strncmp(variable, overrides.items[i], strcspn(variable, "=") + 1) == 0)
            return true;
    return false;
}

static char **environment_with(Arena *arena, Strings overrides)
{
    size_t inherited = 0, count = overrides.count;
    while (environ[inherited])
        inherited++;
    char **vector = copy_vector(arena, overrides, inherited);
    for (size_t i = 0; i < inherited; i++)
        if (!is_overridden(environ[i], overrides))
            vector[count++] = environ[i];
    return vector;
}

void child_reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Each descriptor is first moved to a high number, since it may occupy the number that another one
 * needs. */
static void arrange_descriptors(const int streams[3], int report)
{
    int dev_null = open("/dev/null", O_RDWR), moved[REPORT_FD];
    report = fcntl(report, F_DUPFD, REPORT_FD + 1);
    for (int i = 0; i < REPORT_FD; i++)
        moved[i] = fcntl(streams[i] < 0 ? dev_null : streams[i], F_DUPFD, REPORT_FD + 1);
    for (int i = 0; i < REPORT_FD; i++)
        dup2(moved[i], i);
    dup3(report, REPORT_FD, O_CLOEXEC);
    closefrom(REPORT_FD + 1);
}

/* Runs after fork() in a threaded program, so it must not allocate or lock. If exec fails, the
 * parent reads the errno from `report`. */
static _Noreturn void exec_child(char **argv, char **envp, const int streams[3], int report,
                                 pid_t parent)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(127);
    arrange_descriptors(streams, report);
    child_reset_signals();
    execvpe(argv[0], argv, envp);
    int cause = errno;
    _exit(write(REPORT_FD, &cause, sizeof cause) < 0 ? 126 : 127);
}

/* Returns 0, or the errno of fork() or exec(). */
static int spawn(char **argv, char **envp, const int streams[3], pid_t *pid)
{
    int report[2];
    open_pipe(report);
    pid_t parent = getpid();
    *pid = fork();
    if (*pid == 0)
        exec_child(argv, envp, streams, report[1], parent);
    int cause = *pid < 0 ? errno : 0;
    close(report[1]);
    if (TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof cause)) > 0)
        child_kill(*pid);
    close(report[0]);
    return cause;
}

bool child_start(const ChildSpec *spec, pid_t *pid, Error *error)
{
    Arena *arena = arena_new();
    int cause = spawn(copy_vector(arena, spec->arguments, 0),
                      environment_with(arena, spec->environment), spec->streams, pid);
    arena_free(arena);
    if (!cause)
        return true;
    *pid = 0;
    return FAIL(error, ERROR_FAILED, "cannot run %s: %s", spec->arguments.items[0],
                strerror(cause));
}

static int status_code(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int child_kill(pid_t pid)
{
    int status = 0;
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status_code(status);
}

/* Reads from the pipe, and discards what would make `into` longer than `limit`. */
static void drain(struct pollfd *source, Buf *into, size_t limit)
{
    char bytes[65536];
    ssize_t length = source->revents ? read(source->fd, bytes, sizeof bytes) : -1;
    if (length == 0)
        source->fd = -1;
    if (length <= 0)
        return;
    size_t space = limit - into->length;
    buf_add(into, bytes, (size_t)length < space ? (size_t)length : space);
    explicit_bzero(bytes, (size_t)length);
}

/* Collects output until the child exits. It does not wait for the pipes to close, because a daemon
 * that the child started may keep them open. */
static ErrorKind collect(pid_t pid, const int pipes[2], size_t limit, ChildResult *result,
                         Deadline deadline)
{
    struct pollfd fds[] = {{pipes[0], POLLIN, 0},
                           {pipes[1], POLLIN, 0},
                           {deadline.cancel ? deadline.cancel->fd : -1, POLLIN, 0}};
    for (;;) {
        siginfo_t exit_info = {0};
        waitid(P_PID, (id_t)pid, &exit_info, WEXITED | WNOHANG | WNOWAIT);
        int timeout = exit_info.si_pid                 ? 0
                      : pipes[0] >= 0 && fds[0].fd < 0 ? 1
                                                       : EXIT_CHECK_INTERVAL;
        int ready = poll(fds, COUNT_OF(fds), timeout);
        if (ready == 0 && exit_info.si_pid)
            return ERROR_NONE;
        drain(&fds[0], &result->output, limit + 1);
        drain(&fds[1], &result->errors, ERRORS_LIMIT);
        if (fds[2].revents)
            return ERROR_CANCELLED;
        if (result->output.length > limit)
            return ERROR_TOO_LARGE;
        if (!deadline_left(deadline))
            return ERROR_TIMEOUT;
    }
}

static bool finish(pid_t pid, ErrorKind outcome, const char *program, size_t limit,
                   ChildResult *result, Error *error)
{
    if (outcome == ERROR_NONE) {
        int status = 0; /* not child_kill(): an agent that the child started may live on */
        waitpid(pid, &status, 0);
        result->status = status_code(status);
        return true;
    }
    result->status = child_kill(pid);
    if (outcome == ERROR_TOO_LARGE)
        return FAIL(error, outcome, "%s printed more than %zu bytes", program, limit);
    return FAIL(error, outcome, "%s %s", program,
                outcome == ERROR_TIMEOUT ? "did not finish in time" : "was cancelled");
}

bool child_run(Strings arguments, size_t output_limit, ChildResult *result, Deadline deadline,
               Error *error)
{
    *result = (ChildResult){0};
    int output[2], errors[2];
    open_pipe(output);
    open_pipe(errors);
    ChildSpec spec = {.arguments = arguments, .streams = {CHILD_NO_STREAM, output[1], errors[1]}};
    pid_t pid;
    bool ran = child_start(&spec, &pid, error);
    close(output[1]);
    close(errors[1]);
    if (ran) {
        int pipes[] = {output[0], errors[0]};
        ErrorKind outcome = collect(pid, pipes, output_limit, result, deadline);
        ran = finish(pid, outcome, arguments.items[0], output_limit, result, error);
    }
    close(output[0]);
    close(errors[0]);
    return ran;
}

/* The input is a file in memory, so that no write can block, however long the input is. */
bool child_feed(Strings arguments, const char *input, int *status, Deadline deadline, Error *error)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    ChildSpec spec = {.arguments = arguments, .streams = {fd, CHILD_NO_STREAM, CHILD_NO_STREAM}};
    ChildResult result = {0};
    pid_t pid = 0;
    bool ran = fd >= 0 && dprintf(fd, "%s", input) >= 0 && lseek(fd, 0, SEEK_SET) == 0
                   ? child_start(&spec, &pid, error)
                   : FAIL(error, ERROR_FAILED, "cannot prepare the input of %s: %s",
                          arguments.items[0], strerror(errno));
    if (fd >= 0)
        close(fd);
    ran = ran && finish(pid, collect(pid, (int[]){-1, -1}, 0, &result, deadline),
                        arguments.items[0], 0, &result, error);
    *status = result.status;
    return ran;
}

void child_result_free(ChildResult *result)
{
    if (result->output.data)
        explicit_bzero(result->output.data, result->output.length);
    buf_free(&result->output);
    buf_free(&result->errors);
}
