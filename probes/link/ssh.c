#include "probes/link/ssh.h"

#include <curl/curl.h>
#include <libssh2.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "probes/base/debug_log.h"
#include "probes/link/askpass.h"
#include "probes/link/backend.h"
#include "probes/link/libssh2/identity.h"
#include "probes/model/observations.h"

enum {
    LOGIN_TIMEOUT = 20 * SECOND, /* an sshd with broken DNS takes over 10 s */
    DELAYS_IN_LOGIN = 6,         /* a login takes about this many times a host's delay */
    MIN_BACKOFF = 500,
    MAX_BACKOFF = 5 * SECOND,
    UNTRUSTED_BACKOFF = 30 * SECOND,
    FIRST_REFUSAL_BACKOFF = MINUTE,
    REFUSAL_BACKOFF = 16 * MINUTE,
    STABLE_AFTER = 5 * SECOND, /* a session that lasted this long reconnects at once */
    PROMPT_POLL_INTERVAL = 50,
};

typedef enum { DOWN, CONNECTING, UP } SessionState;
typedef ARRAY(Stream *) Streams;

struct Ssh {
    const BrokerConfig *config;
    Ssh *outside; /* see ssh_outside(); it borrows `outside_config` */
    BrokerConfig outside_config;
    Prompter prompter;
    _Atomic Millis last_heard, delay;
    Millis backoff; /* before the next attempt, if this one fails */
    pthread_t thread;
    Wakeup wake;         /* tells the session thread that the state or the streams have changed */
    Wakeup quit;         /* ends the session thread */
    Wakeup attempt_done; /* signalled unless the state is CONNECTING */

    pthread_mutex_t lock; /* guards the members below */
    SessionState state;
    Error cause; /* why the session is DOWN, or last was */
    Millis retry_at;
    Millis refusal_backoff; /* before the next attempt, if this one is refused; 0 for never */
    bool was_refused;       /* the next attempt follows a refused login */
    Streams new_streams;    /* on the heap */
    /* Why the system's ssh has logged in in place of libssh2, or NULL. Only the session thread
     * sets it, once. */
    char *openssh_reason;
};

void link_init(void)
{
    askpass_relay_if_called();
    if (libssh2_init(0) != 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        fatal("cannot start libssh2 and libcurl");
}

void link_done(void)
{
    passphrases_forget();
    curl_global_cleanup();
    libssh2_exit();
}

/* The caller holds the lock. */
static void go_down(Ssh *ssh, const Error *cause, Millis backoff)
{
    ssh->state = DOWN;
    ssh->cause = *cause;
    ssh->retry_at = clock_now() + (cause->kind == ERROR_LOGIN ? ssh->refusal_backoff : backoff);
    if (cause->kind == ERROR_LOGIN && !ssh->refusal_backoff)
        ssh->retry_at = INT64_MAX;
    else if (cause->kind == ERROR_LOGIN)
        ssh->refusal_backoff = REFUSAL_BACKOFF;
    FOR_EACH (Stream *, stream, ssh->new_streams)
        stream_end(*stream, cause);
    ssh->new_streams.count = 0;
    wakeup_signal(ssh->attempt_done);
}

static void back_off(Ssh *ssh, const Error *cause, Millis lasted)
{
    if (lasted >= STABLE_AFTER)
        ssh->backoff = 0;
    pthread_mutex_lock(&ssh->lock);
    go_down(ssh, cause, cause->kind == ERROR_UNTRUSTED ? UNTRUSTED_BACKOFF : ssh->backoff);
    pthread_mutex_unlock(&ssh->lock);
    ssh->backoff = ssh->backoff ? MIN(ssh->backoff * 2, MAX_BACKOFF) : MIN_BACKOFF;
}

static void go_up(Ssh *ssh)
{
    ssh->last_heard = clock_now();
    pthread_mutex_lock(&ssh->lock);
    ssh->state = UP;
    ssh->cause = (Error){0};
    ssh->refusal_backoff = ssh->refusal_backoff ? FIRST_REFUSAL_BACKOFF : 0;
    wakeup_signal(ssh->attempt_done);
    pthread_mutex_unlock(&ssh->lock);
}

/* Hands new streams to the backend. False if ssh_drop() has been called. */
static bool add_new_streams(Ssh *ssh, const SshBackend *backend, void *session, Error *error)
{
    pthread_mutex_lock(&ssh->lock);
    wakeup_clear(ssh->wake);
    Streams streams = ssh->new_streams;
    ssh->new_streams = (Streams){0};
    bool wanted = ssh->state == UP;
    if (!wanted)
        *error = ssh->cause;
    pthread_mutex_unlock(&ssh->lock);
    FOR_EACH (Stream *, stream, streams)
        backend->add(session, *stream);
    free(streams.items);
    return wanted;
}

/* `ssh` gets the whole `timeout` again. If it is only refused too, libssh2's error says more. */
static void *fall_back_to_openssh(Ssh *ssh, SshLogin *login, Millis timeout, Error *error)
{
    debug_log((DebugEvent){"ssh", ssh->config->name, clock_now(), .result = login->needs_openssh},
              "trying the system's ssh");
    login->deadline = deadline_in(timeout, &ssh->quit);
    Error second = {0};
    void *session = OPENSSH_BACKEND.connect(login, &second);
    if (!session && !(login->is_guess && second.kind != ERROR_UNTRUSTED))
        error_set(error, second.kind, "%s (the system's ssh was used, because %s)", second.text,
                  login->needs_openssh);
    if (!session)
        return NULL;
    *error = (Error){0};
    pthread_mutex_lock(&ssh->lock);
    ssh->openssh_reason = xstrdup(login->needs_openssh);
    pthread_mutex_unlock(&ssh->lock);
    return session;
}

/* Gives a session of `*backend`, or NULL. */
static void *log_in(Ssh *ssh, SshLogin *login, Millis timeout, const SshBackend **backend,
                    Error *error)
{
    const BrokerConfig *config = ssh->config;
    bool is_openssh = config->ssh_client == SSH_CLIENT_OPENSSH || ssh->openssh_reason;
    *backend = config->link != LINK_SSH ? &COMMAND_BACKEND
               : is_openssh             ? &OPENSSH_BACKEND
                                        : &LIBSSH2_BACKEND;
    if (config->link == LINK_SSH &&
        !(login->target = target_resolve(login->arena, config, login->deadline, error)))
        return NULL;
    void *session = (*backend)->connect(login, error);
    if (session || !login->needs_openssh || config->ssh_client != SSH_CLIENT_AUTO)
        return session;
    *backend = &OPENSSH_BACKEND;
    return fall_back_to_openssh(ssh, login, timeout, error);
}

static void run_session(Ssh *ssh, bool was_refused)
{
    Millis timeout = ssh_limit(ssh, LOGIN_TIMEOUT);
    SshLogin login = {.arena = arena_new(),
                      .config = ssh->config,
                      .prompter = &ssh->prompter,
                      .deadline = deadline_in(timeout, &ssh->quit),
                      .last_heard = &ssh->last_heard,
                      .was_refused = was_refused};
    if (was_refused)
        prompter_forget(&ssh->prompter);
    Error error = {0};
    Millis login_started = clock_now();
    const SshBackend *backend;
    void *session = log_in(ssh, &login, timeout, &backend, &error);
    const char *kind = ssh->config->link == LINK_SSH ? "ssh" : "command";
    debug_log(
        (DebugEvent){kind, ssh->config->name, login_started, .error = session ? NULL : &error},
        "login to %s", ssh->config->ssh);
    Millis began = clock_now();
    /* Estimate the host's delay from the login, without the time spent at prompts, which has
     * been added to the deadline. A login that timed out while the host was still answering
     * counts too, so that the next attempt gets longer. */
    Millis took = timeout - (login.deadline.at - began);
    if (session || ssh->last_heard > began - timeout / 2)
        ssh_set_delay(ssh, MAX(ssh->delay, took / DELAYS_IN_LOGIN));
    if (session) {
        go_up(ssh);
        while (add_new_streams(ssh, backend, session, &error) && !wakeup_is_signalled(ssh->quit) &&
               backend->serve(session, ssh->wake, &error))
            continue;
        debug_log((DebugEvent){kind, ssh->config->name, began, .error = &error}, "session ended");
    }
    back_off(ssh, &error, clock_now() - began);
    if (session)
        backend->close(session, &error);
    arena_free(login.arena);
}

static void *session_thread(void *argument)
{
    Ssh *ssh = argument;
    for (;;) {
        pthread_mutex_lock(&ssh->lock);
        wakeup_clear(ssh->wake);
        bool wanted = ssh->state == CONNECTING, was_refused = ssh->was_refused;
        ssh->was_refused = was_refused && !wanted;
        pthread_mutex_unlock(&ssh->lock);
        if (wait_for(ssh->wake.fd, POLLIN, deadline_in(wanted ? 0 : HOUR, &ssh->quit)) ==
            WAIT_CANCELLED)
            return NULL;
        if (wanted)
            run_session(ssh, was_refused);
    }
}

static Ssh *start_link(const BrokerConfig *config, Asker asker)
{
    Ssh *ssh = xcalloc(1, sizeof *ssh);
    *ssh = (Ssh){.config = config,
                 .prompter = {.asker = asker},
                 .backoff = MIN_BACKOFF,
                 .wake = wakeup_open(),
                 .quit = wakeup_open(),
                 .attempt_done = wakeup_open(),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    ssh->thread = thread_start(session_thread, ssh);
    return ssh;
}

Ssh *ssh_new(const BrokerConfig *config, Asker asker)
{
    Ssh *ssh = start_link(config, asker);
    if (config->link == LINK_COMMAND) {
        ssh->outside_config = *config;
        ssh->outside_config.shell_command = "";
        ssh->outside = start_link(&ssh->outside_config, asker);
    }
    return ssh;
}

Ssh *ssh_outside(Ssh *ssh)
{
    return ssh->outside;
}

const char *ssh_describe(Ssh *ssh, Arena *arena)
{
    const BrokerConfig *config = ssh->config;
    if (config->link != LINK_SSH)
        return config->link == LINK_LOCAL ? "runs on this machine" : "runs through `shell_command`";
    const char *client = config->ssh_client == SSH_CLIENT_OPENSSH ? "the system's ssh" : "libssh2";
    const char *reason = config->ssh_client == SSH_CLIENT_AUTO ? NULL : "`ssh_client` says so";
    pthread_mutex_lock(&ssh->lock);
    if (ssh->openssh_reason) {
        client = "the system's ssh";
        reason = ssh->openssh_reason;
    }
    pthread_mutex_unlock(&ssh->lock);
    return arena_printf(arena, "logged in to %s with %s%s%s", config->ssh, client,
                        reason ? ", because " : "", reason ? reason : "");
}

void ssh_set_unattended(Ssh *ssh)
{
    pthread_mutex_lock(&ssh->lock);
    ssh->refusal_backoff = FIRST_REFUSAL_BACKOFF;
    pthread_mutex_unlock(&ssh->lock);
}

static void end_link(Ssh *ssh)
{
    if (!ssh)
        return;
    wakeup_signal(ssh->quit);
    wakeup_signal(ssh->wake);
    pthread_join(ssh->thread, NULL);
    prompter_forget(&ssh->prompter);
    wakeup_close(ssh->wake);
    wakeup_close(ssh->quit);
    wakeup_close(ssh->attempt_done);
    free(ssh->new_streams.items);
    free(ssh->openssh_reason);
    free(ssh);
}

void ssh_free(Ssh *ssh)
{
    end_link(ssh ? ssh->outside : NULL);
    end_link(ssh);
}

static bool has_unlocked_key(Arena *arena, const SshTarget *target, Deadline deadline)
{
    SshIdentities identities = identities_find(arena, target, deadline);
    FOR_EACH (const SshIdentity, identity, identities)
        if (!identity->locked && (identity->usable || identity->unsupported))
            return true;
    return false;
}

bool ssh_expects_prompt(Ssh *ssh, Deadline deadline)
{
    if (!ssh->prompter.asker.ask || ssh->config->link != LINK_SSH)
        return false;
    /* An unlocked key in the config or the agent saves running `ssh -G` before the first frame. */
    const char *key = ssh->config->ssh_key;
    SshTarget obvious = {.identity_files = {&key, .count = key ? 1 : 0},
                         .identities_only = key != NULL,
                         .agent = getenv("SSH_AUTH_SOCK")};
    Arena *arena = arena_new();
    bool expected = !has_unlocked_key(arena, &obvious, deadline);
    if (expected) {
        const SshTarget *target = target_resolve(arena, ssh->config, deadline, &(Error){0});
        expected = target && !has_unlocked_key(arena, target, deadline);
    }
    arena_free(arena);
    return expected;
}

void ssh_retry_login(Ssh *ssh)
{
    pthread_mutex_lock(&ssh->lock);
    if (ssh->state == DOWN && ssh->cause.kind == ERROR_LOGIN) {
        ssh->retry_at = 0;
        ssh->was_refused = true;
    }
    pthread_mutex_unlock(&ssh->lock);
}

/* Starts a login if the back-off has passed. Sets `error` unless the session is UP. */
static SessionState request_session(Ssh *ssh, Error *error)
{
    pthread_mutex_lock(&ssh->lock);
    if (ssh->state == DOWN && clock_now() >= ssh->retry_at) {
        ssh->state = CONNECTING;
        wakeup_clear(ssh->attempt_done);
        wakeup_signal(ssh->wake);
    }
    SessionState state = ssh->state;
    if (state == CONNECTING && ssh->prompter.waiting)
        error_set(error, ERROR_UNREACHABLE, "the login to %s waits for your answer",
                  ssh->config->ssh);
    else if (ssh->cause.kind)
        *error = ssh->cause;
    else if (state == CONNECTING)
        error_set(error, ERROR_UNREACHABLE, "%s does not answer", ssh->config->ssh);
    pthread_mutex_unlock(&ssh->lock);
    return state;
}

static bool await_session(Ssh *ssh, Deadline deadline, bool extends_deadline, Error *error)
{
    Error latest;
    SessionState state;
    Millis timeout = deadline_left(deadline);
    while ((state = request_session(ssh, &latest)) == CONNECTING && deadline_left(deadline)) {
        Millis began = clock_now(), left = deadline_left(deadline);
        Deadline slice = deadline_in(MIN(left, PROMPT_POLL_INTERVAL), deadline.cancel);
        if (wait_for(ssh->attempt_done.fd, POLLIN, slice) == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (extends_deadline && ssh->prompter.waiting)
            deadline.at += clock_now() - began;
        if (extends_deadline)
            deadline.at = MAX(deadline.at, ssh->last_heard + timeout);
    }
    if (state != UP)
        *error = latest;
    return state == UP;
}

bool ssh_connect(Ssh *ssh, Deadline deadline, Error *error)
{
    return await_session(ssh, deadline, true, error);
}

Stream *ssh_open(Ssh *ssh, StreamEndpoint endpoint, int fd, Deadline deadline, Error *error)
{
    if (!await_session(ssh, deadline, false, error)) {
        close(fd);
        return NULL;
    }
    Stream *stream = stream_new(endpoint, fd, &ssh->last_heard);
    pthread_mutex_lock(&ssh->lock);
    if (ssh->state == UP) {
        *HEAP_PUSH(ssh->new_streams) = stream;
        wakeup_signal(ssh->wake);
    } else {
        stream_end(stream, &ssh->cause);
    }
    pthread_mutex_unlock(&ssh->lock);
    return stream;
}

const char *ssh_broker_name(const Ssh *ssh)
{
    return ssh->config->name;
}

Millis ssh_last_heard(const Ssh *ssh)
{
    return ssh->last_heard;
}

Millis ssh_delay(const Ssh *ssh)
{
    return ssh->delay;
}

void ssh_set_delay(Ssh *ssh, Millis delay)
{
    ssh->delay = MIN(delay, MAX_DELAY);
}

Millis ssh_limit(const Ssh *ssh, Millis usual)
{
    return limit_for_delay(usual, ssh->delay);
}

void ssh_drop(Ssh *ssh)
{
    Error cause;
    error_set(&cause, ERROR_UNREACHABLE, "%s has stopped answering", ssh->config->ssh);
    pthread_mutex_lock(&ssh->lock);
    if (ssh->state == UP) {
        go_down(ssh, &cause, HOUR); /* the session thread sets the real back-off */
        wakeup_signal(ssh->wake);
    }
    pthread_mutex_unlock(&ssh->lock);
}
