#include "probes/link/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/base/child.h"
#include "probes/base/str.h"
#include "probes/link/backend.h"
#include "probes/link/relay.h"

enum { OUTPUT_LIMIT = 1024 * 1024, CANNOT_RUN_STATUS = 126, SIGNAL_STATUS_BASE = 128 };

typedef struct Job {
    Relay relay;
    pid_t pid; /* of the /bin/sh that waits for the command */
    struct Job *next;
} Job;

typedef struct {
    const BrokerConfig *config;
    Job *jobs;
    Error failure; /* set once the session has broken */
} Session;

/* Command lines */

/* A broker that amqtop starts must not inherit the operator's variables, which it would not over
 * SSH either. A configured command needs them, except for the passwords. */
static void add_shell(Buf *script, const BrokerConfig *config)
{
    if (config->link == LINK_LOCAL) {
        buf_add_text(script, "env -i PATH=\"$PATH\" HOME=\"$HOME\" ${LANG:+LANG=\"$LANG\"} "
                             "${USER:+USER=\"$USER\"} sh");
        return;
    }
    buf_printf(script, "%s sh", config->shell_command);
}

/* Gives the arguments that run `script`, which it frees. The final `exit` keeps /bin/sh from
 * replacing itself with the command; see end_job(). */
static Strings arguments_for(Arena *arena, const BrokerConfig *config, Buf *script)
{
    Buf whole = {0};
    const char *secrets[] = {config->login.password_env, config->broker_login.password_env};
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (secrets[i])
            buf_printf(&whole, "unset %s\n", secrets[i]);
    buf_printf(&whole, "%s\nexit", buf_finish(script, arena));
    Strings arguments = str_split(arena, "/bin/sh -c", " ");
    *ARRAY_PUSH(arena, arguments) = buf_finish(&whole, arena);
    return arguments;
}

/* The host may come from the broker, and the command may have %h within quotes of any kind. So
 * only a host that needs no quoting is safe. */
static bool add_tunnel(Buf *script, const char *command, const StreamEndpoint *endpoint,
                       Error *error)
{
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:";
    if (endpoint->host[0] == '-' || endpoint->host[strspn(endpoint->host, PLAIN)])
        return FAIL(error, ERROR_FORBIDDEN,
                    "\"%.80s\" is not a host name that `tunnel_command` can be given; correct "
                    "`jolokia`, or set `transport`",
                    endpoint->host);
    for (const char *at = command; *at; at++) {
        bool is_token = at[0] == '%' && (at[1] == 'h' || at[1] == 'p');
        if (!is_token)
            buf_add(script, at, 1);
        else if (*++at == 'h')
            buf_add_text(script, endpoint->host);
        else
            buf_printf(script, "%d", endpoint->port);
    }
    return true;
}

static bool add_endpoint(Buf *script, const BrokerConfig *config, const StreamEndpoint *endpoint,
                         Error *error)
{
    if (!endpoint->command)
        return add_tunnel(script, config->tunnel_command, endpoint, error);
    if (endpoint->is_ping)
        buf_add_text(script, "echo echo | ");
    add_shell(script, config);
    if (!endpoint->is_ping && !str_equal(endpoint->command, "exec sh")) {
        buf_add_text(script, " -c ");
        buf_add_shell_word(script, endpoint->command);
    }
    return true;
}

static void explain_no_shell(const BrokerConfig *config, int status, const char *message,
                             Error *error)
{
    const char *advice = config->link == LINK_LOCAL ? "check PATH"
                         : !status ? "it must pass its input on, as with the -i of `docker exec`"
                                   : "check the command, and that the container runs";
    error_set(error, ERROR_UNREACHABLE, "%s starts no shell (exit status %d%s%s); %s",
              config->link == LINK_LOCAL ? "this machine" : "`shell_command`", status,
              *message ? ": " : "", message, advice);
}

/* The session */

static void *command_connect(SshLogin *login, Error *error)
{
    const BrokerConfig *config = login->config;
    Arena *arena = login->arena;
    Buf script = {0};
    buf_add_text(&script, "echo 'echo shell\\ ready' | ");
    add_shell(&script, config);
    ChildResult result;
    bool ran = child_run(arguments_for(arena, config, &script), OUTPUT_LIMIT, &result,
                         login->deadline, error);
    bool works = ran && strstr(buf_text(&result.output), "shell ready\n");
    Strings errors = str_split(arena, buf_text(&result.errors), "\r\n");
    if (ran && !works)
        explain_no_shell(config, result.status, errors.count ? errors.items[errors.count - 1] : "",
                         error);
    else if (!ran && error->kind != ERROR_CANCELLED)
        error_set(error, ERROR_UNREACHABLE, "the shell of %s does not start: %s", config->name,
                  error->text);
    child_result_free(&result);
    Session *session = ARENA_NEW(arena, Session);
    session->config = config;
    return works ? session : NULL;
}

static void command_add(void *argument, Stream *stream)
{
    Session *session = argument;
    Arena *arena = arena_new();
    Buf script = {0};
    Error error;
    ChildSpec spec = {0};
    Job job = {relay_open(stream, spec.streams), .next = session->jobs};
    if (add_endpoint(&script, session->config, stream_endpoint(stream), &error)) {
        spec.arguments = arguments_for(arena, session->config, &script);
        child_start(&spec, &job.pid, &error);
    }
    close(spec.streams[1]);
    close(spec.streams[2]);
    arena_free(arena);
    if (job.pid) {
        session->jobs = memcpy(xcalloc(1, sizeof job), &job, sizeof job);
        return;
    }
    relay_close(&job.relay);
    stream_end(stream, &error);
}

/* Gives the exit status. As over SSH, a shell that has begun to answer is not killed, not even with
 * amqtop: its script may be changing a store. It ends with its input. */
static int end_job(const Job *job)
{
    const StreamEndpoint *endpoint = stream_endpoint(job->relay.stream);
    if (!endpoint->command || !job->relay.has_output)
        return child_kill(job->pid);
    int status = 0;
    kill(job->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(job->pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}

static void remove_job(Job **link, const Error *cause)
{
    Job *job = *link;
    *link = job->next;
    stream_end(job->relay.stream, cause);
    relay_close(&job->relay);
    free(job);
}

/* A tool such as nc does not say whether it had connected. So the stream counts as opened, and
 * what was sent on it as possibly received. */
static void explain_tunnel(Stream *stream, int status, Error *cause)
{
    const StreamEndpoint *endpoint = stream_endpoint(stream);
    StreamStatus said = stream_status(stream);
    const char *colon = *said.last_stderr_line ? ": " : "";
    stream_mark_open(stream);
    if (status >= CANNOT_RUN_STATUS)
        error_set(cause, ERROR_FAILED, "`tunnel_command` failed (exit status %d%s%s); correct it",
                  status, colon, said.last_stderr_line);
    else if (status)
        error_set(cause, ERROR_CLOSED,
                  "nothing listens on %s:%d, as `tunnel_command` sees it (exit status %d%s%s)",
                  endpoint->host, endpoint->port, status, colon, said.last_stderr_line);
}

static bool has_working_shell(const Session *session)
{
    for (const Job *job = session->jobs; job; job = job->next)
        if (job->relay.has_output)
            return true;
    return false;
}

/* One shell that fails to start does not end the others, which may be running a procedure. */
static void finish(Session *session, Job **link)
{
    const Relay *relay = &(*link)->relay;
    bool is_shell = stream_endpoint(relay->stream)->command;
    int status = end_job(*link);
    Error cause = {0};
    if (is_shell && !relay->has_output) {
        StreamStatus said = stream_status(relay->stream);
        explain_no_shell(session->config, status, said.last_stderr_line, &cause);
        if (!has_working_shell(session))
            session->failure = cause;
    } else if (is_shell && status > SIGNAL_STATUS_BASE) {
        error_set(&cause, ERROR_UNREACHABLE, "the shell of %s was lost (exit status %d)",
                  session->config->name, status);
    } else if (!relay->has_output) {
        explain_tunnel(relay->stream, status, &cause);
    }
    remove_job(link, &cause);
}

static bool command_serve(void *argument, Wakeup wake, Error *error)
{
    Session *session = argument;
    PollSet set = {0};
    poll_set_add(&set, wake.fd, POLLIN);
    for (Job **link = &session->jobs; *link;) {
        Relay *relay = &(*link)->relay;
        if (stream_is_abandoned(relay->stream)) {
            end_job(*link);
            remove_job(link, NULL);
        } else if (!relay_advance(relay)) {
            finish(session, link);
        } else {
            relay_add_to_poll(relay, &set);
            link = &(*link)->next;
        }
    }
    if (session->failure.kind)
        *error = session->failure;
    else
        poll_set_wait(&set, MINUTE);
    free(set.items);
    return !session->failure.kind;
}

static void command_close(void *argument, const Error *cause)
{
    Session *session = argument;
    while (session->jobs) {
        end_job(session->jobs);
        remove_job(&session->jobs, cause);
    }
}

const SshBackend COMMAND_BACKEND = {command_connect, command_add, command_serve, command_close};

bool command_proves_down(const BrokerConfig *config, Deadline deadline)
{
    if (!config->down_test)
        return false;
    Arena *arena = arena_new();
    Buf script = {0};
    buf_add_text(&script, config->down_test);
    ChildResult result;
    bool is_down = child_run(arguments_for(arena, config, &script), OUTPUT_LIMIT, &result, deadline,
                             &(Error){0}) &&
                   result.status == 0;
    child_result_free(&result);
    arena_free(arena);
    return is_down;
}
