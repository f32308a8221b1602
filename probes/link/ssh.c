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
    LOGIN_PATIENCE = 20 * SECOND, /* an sshd with broken DNS takes over 10 s */
    DELAYS_IN_LOGIN = 6,          /* a login takes about this many times a host's delay */
    FIRST_PAUSE = 500,
    LONGEST_PAUSE = 5 * SECOND,
    UNTRUSTED_PAUSE = 30 * SECOND,
    STEADY_AFTER = 5 * SECOND, /* a session that lasted this long is replaced without a pause */
    PROMPT_CHECK = 50,
};

typedef enum { DOWN, CONNECTING, UP } State;

struct Ssh {
    const BrokerConfig *config;
    Prompter prompter;
    _Atomic Millis heard, delay;
    Millis pause; /* before the next attempt, if this one fails */
    pthread_t keeper;
    Wakeup wake;    /* for the keeper: something below has changed */
    Wakeup quit;    /* for the keeper */
    Wakeup settled; /* rung unless CONNECTING */

    pthread_mutex_t lock; /* for the rest */
    State state;
    Error cause; /* of being DOWN, now or last */
    Millis retry_at;
    Stream **arrivals;
    size_t arrival_count;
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

/* With the lock held. */
static void go_down(Ssh *ssh, const Error *cause, Millis pause)
{
    ssh->state = DOWN;
    ssh->cause = *cause;
    ssh->retry_at = cause->kind == ERROR_LOGIN ? INT64_MAX : clock_now() + pause;
    for (size_t i = 0; i < ssh->arrival_count; i++)
        stream_end(ssh->arrivals[i], cause);
    ssh->arrival_count = 0;
    wakeup_signal(ssh->settled);
}

static void back_off(Ssh *ssh, const Error *cause, Millis lasted)
{
    if (lasted >= STEADY_AFTER)
        ssh->pause = 0;
    pthread_mutex_lock(&ssh->lock);
    go_down(ssh, cause, cause->kind == ERROR_UNTRUSTED ? UNTRUSTED_PAUSE : ssh->pause);
    pthread_mutex_unlock(&ssh->lock);
    ssh->pause = ssh->pause ? ssh->pause * 2 : FIRST_PAUSE;
    if (ssh->pause > LONGEST_PAUSE)
        ssh->pause = LONGEST_PAUSE;
}

static void go_up(Ssh *ssh)
{
    ssh->heard = clock_now();
    pthread_mutex_lock(&ssh->lock);
    ssh->state = UP;
    ssh->cause = (Error){0};
    wakeup_signal(ssh->settled);
    pthread_mutex_unlock(&ssh->lock);
}

/* Hands new streams to the session. False if it has been dropped. */
static bool admit(Ssh *ssh, const SshBackend *client, void *session, Error *error)
{
    pthread_mutex_lock(&ssh->lock);
    wakeup_clear(ssh->wake);
    Stream **arrivals = ssh->arrivals;
    size_t count = ssh->arrival_count;
    ssh->arrivals = NULL;
    ssh->arrival_count = 0;
    bool wanted = ssh->state == UP;
    if (!wanted)
        *error = ssh->cause;
    pthread_mutex_unlock(&ssh->lock);
    for (size_t i = 0; i < count; i++)
        client->add(session, arrivals[i]);
    free(arrivals);
    return wanted;
}

static void run_session(Ssh *ssh)
{
    const SshBackend *client =
        ssh->config->ssh_client == SSH_CLIENT_OPENSSH ? &OPENSSH_BACKEND : &LIBSSH2_BACKEND;
    Millis patience = ssh_limit(ssh, LOGIN_PATIENCE);
    SshLogin login = {.arena = arena_new(),
                      .prompter = &ssh->prompter,
                      .deadline = deadline_in(patience, &ssh->quit),
                      .heard = &ssh->heard};
    Error error = {0};
    Millis login_started = clock_now();
    login.target = target_resolve(login.arena, ssh->config, login.deadline, &error);
    void *session = login.target ? client->connect(&login, &error) : NULL;
    debug_log(
        (DebugEvent){"ssh", ssh->config->name, login_started, .error = session ? NULL : &error},
        "login to %s", ssh->config->ssh);
    Millis began = clock_now();
    /* The deadline has moved on by the time spent at prompts. A login that was still being answered
     * when its time ran out counts too, so that the next one gets more. */
    Millis took = patience - (login.deadline.at - began);
    if (session || ssh->heard > began - patience / 2)
        ssh_set_delay(ssh, MAX(ssh->delay, took / DELAYS_IN_LOGIN));
    if (session) {
        go_up(ssh);
        while (admit(ssh, client, session, &error) && !wakeup_is_signalled(ssh->quit) &&
               client->serve(session, ssh->wake, &error))
            continue;
        debug_log((DebugEvent){"ssh", ssh->config->name, began, .error = &error}, "session ended");
    }
    back_off(ssh, &error, clock_now() - began);
    if (session)
        client->close(session, &error);
    arena_free(login.arena);
}

static void *keep(void *argument)
{
    Ssh *ssh = argument;
    for (;;) {
        pthread_mutex_lock(&ssh->lock);
        wakeup_clear(ssh->wake);
        bool wanted = ssh->state == CONNECTING;
        pthread_mutex_unlock(&ssh->lock);
        if (wait_for(ssh->wake.fd, POLLIN, deadline_in(wanted ? 0 : HOUR, &ssh->quit)) ==
            WAIT_CANCELLED)
            return NULL;
        if (wanted)
            run_session(ssh);
    }
}

Ssh *ssh_new(const BrokerConfig *config, Asker asker)
{
    Ssh *ssh = xcalloc(1, sizeof *ssh);
    *ssh = (Ssh){.config = config,
                 .prompter = {.asker = asker},
                 .pause = FIRST_PAUSE,
                 .wake = wakeup_open(),
                 .quit = wakeup_open(),
                 .settled = wakeup_open(),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    ssh->keeper = thread_start(keep, ssh);
    return ssh;
}

void ssh_free(Ssh *ssh)
{
    if (!ssh)
        return;
    wakeup_signal(ssh->quit);
    wakeup_signal(ssh->wake);
    pthread_join(ssh->keeper, NULL);
    prompter_forget(&ssh->prompter);
    wakeup_close(ssh->wake);
    wakeup_close(ssh->quit);
    wakeup_close(ssh->settled);
    free(ssh->arrivals);
    free(ssh);
}

static bool has_open_key(Arena *arena, const SshTarget *target, Deadline deadline)
{
    SshIdentities identities = identities_find(arena, target, deadline);
    FOR_EACH (const SshIdentity, identity, identities)
        if (!identity->locked && (identity->usable || identity->obstacle))
            return true;
    return false;
}

bool ssh_expects_prompt(Ssh *ssh, Deadline deadline)
{
    if (!ssh->prompter.asker.ask)
        return false;
    /* What is plain to see saves running `ssh -G` before the first frame. */
    const char *key = ssh->config->ssh_key;
    SshTarget plain = {.identity_files = {&key, key ? 1 : 0},
                       .identities_only = key != NULL,
                       .agent = getenv("SSH_AUTH_SOCK")};
    Arena *arena = arena_new();
    bool expected = !has_open_key(arena, &plain, deadline);
    if (expected) {
        const SshTarget *target = target_resolve(arena, ssh->config, deadline, &(Error){0});
        expected = target && !has_open_key(arena, target, deadline);
    }
    arena_free(arena);
    return expected;
}

/* Starts connecting if that is due. Sets `error` unless the session is UP. */
static State demand(Ssh *ssh, Error *error)
{
    pthread_mutex_lock(&ssh->lock);
    if (ssh->state == DOWN && clock_now() >= ssh->retry_at) {
        ssh->state = CONNECTING;
        wakeup_clear(ssh->settled);
        wakeup_signal(ssh->wake);
    }
    State state = ssh->state;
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

static bool await_session(Ssh *ssh, Deadline deadline, bool sits_out_prompts, Error *error)
{
    Error latest;
    State state;
    Millis patience = deadline_left(deadline);
    while ((state = demand(ssh, &latest)) == CONNECTING && deadline_left(deadline)) {
        Millis began = clock_now(), left = deadline_left(deadline);
        Deadline slice = deadline_in(left < PROMPT_CHECK ? left : PROMPT_CHECK, deadline.cancel);
        if (wait_for(ssh->settled.fd, POLLIN, slice) == WAIT_CANCELLED)
            return FAIL(error, ERROR_CANCELLED, "cancelled");
        if (sits_out_prompts && ssh->prompter.waiting)
            deadline.at += clock_now() - began;
        if (sits_out_prompts)
            deadline.at = MAX(deadline.at, ssh->heard + patience);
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
    Stream *stream = stream_new(endpoint, fd, &ssh->heard);
    pthread_mutex_lock(&ssh->lock);
    if (ssh->state == UP) {
        ssh->arrivals = xreallocarray(ssh->arrivals, ssh->arrival_count + 1, sizeof(Stream *));
        ssh->arrivals[ssh->arrival_count++] = stream;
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
    return ssh->heard;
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
        go_down(ssh, &cause, HOUR); /* until the keeper has closed it and set the real pause */
        wakeup_signal(ssh->wake);
    }
    pthread_mutex_unlock(&ssh->lock);
}
