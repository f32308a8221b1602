#include "probes/jolokia/broker_login.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "probes/base/child.h"
#include "probes/base/str.h"

enum {
    MAX_PROMPTS = 3,
    COMMAND_TIMEOUT = 30 * SECOND,
    COMMAND_OUTPUT_LIMIT = 64 * 1024,
    LOCK_POLL_INTERVAL = 20,
    FETCH_INTERVAL = MINUTE,
    RETRY_INTERVAL = 31 * MINUTE, /* directories commonly forget a failure after 30 minutes */
    MAX_RETRY_FACTOR = 4,
};

/* No refused password is sent again before this time, by any BrokerLogin. */
static _Atomic Millis next_retry_at;

/* The two brokers may have different passwords, so each tries the credentials independently. */
typedef struct {
    const char *broker;
    size_t refused; /* the broker has refused this many credentials, from the first on */
    int prompts;
    Millis refused_at;
    int retries; /* since the broker last accepted a credential */
} BrokerAttempts;

struct BrokerLogin {
    const LoginConfig *config;
    Asker asker;
    bool unattended;
    atomic_bool wants_retry;

    /* Held while the password is fetched or prompted for, so that this happens once for both
     * brokers. Guards the four members below, and is taken before `mutex`. */
    pthread_mutex_t prompt_mutex;
    bool fetched, declined;
    Millis fetched_at;
    Error fetch_error;

    /* Guards the members below. It is never held for long, so a broker that is logged in does
     * not wait for the other broker's prompt. */
    pthread_mutex_t mutex;
    Arena *arena;
    ARRAY(Credential) credentials; /* the configured one, then those typed */
    ARRAY(char *) passwords;       /* to wipe */
    ARRAY(BrokerAttempts) attempts_by_broker;
    size_t before_retry; /* how many of the credentials are from before the latest retry */
};

BrokerLogin *broker_login_new(const LoginConfig *config, Asker asker)
{
    BrokerLogin *login = xcalloc(1, sizeof *login);
    *login = (BrokerLogin){.config = config, .asker = asker, .arena = arena_new()};
    pthread_mutex_init(&login->prompt_mutex, NULL);
    pthread_mutex_init(&login->mutex, NULL);
    return login;
}

void broker_login_set_unattended(BrokerLogin *login)
{
    login->unattended = true;
}

void broker_login_free(BrokerLogin *login)
{
    if (!login)
        return;
    FOR_EACH (char *, password, login->passwords)
        explicit_bzero(*password, strlen(*password));
    pthread_mutex_destroy(&login->prompt_mutex);
    pthread_mutex_destroy(&login->mutex);
    arena_free(login->arena);
    free(login);
}

static bool same_credential(Credential a, Credential b)
{
    return str_equal(a.user, b.user) && str_equal(a.password, b.password);
}

/* After a retry the operator may type a refused password again, since the broker's side may have
 * been fixed. */
static void add_credential(BrokerLogin *login, Credential fresh, bool typed)
{
    pthread_mutex_lock(&login->mutex);
    bool is_new = true;
    /* An unattended retry sends the last credential, and a password may have been changed back. */
    size_t first = login->unattended ? MAX(login->credentials.count, 1) - 1 : 0;
    for (size_t i = typed ? login->before_retry : first; i < login->credentials.count; i++)
        is_new = is_new && !same_credential(login->credentials.items[i], fresh);
    if (is_new) {
        char *password = *ARRAY_PUSH(login->arena, login->passwords) =
            arena_strdup(login->arena, fresh.password);
        *ARRAY_PUSH(login->arena, login->credentials) =
            (Credential){arena_strdup(login->arena, fresh.user), password};
    }
    pthread_mutex_unlock(&login->mutex);
}

/* The caller holds `mutex`. */
static BrokerAttempts *attempts_of(BrokerLogin *login, const BrokerConfig *broker)
{
    FOR_EACH (BrokerAttempts, attempts, login->attempts_by_broker)
        if (str_equal(attempts->broker, broker->name))
            return attempts;
    BrokerAttempts *attempts = ARRAY_PUSH(login->arena, login->attempts_by_broker);
    attempts->broker = arena_strdup(login->arena, broker->name);
    return attempts;
}

typedef struct {
    Credential next, last_refused;
    int prompts;
    bool has_credentials; /* for either broker */
} Position;

/* Records that `broker` has refused `refused` and has caused `prompts` more prompts. Gives its
 * new position in the list of credentials. */
static Position advance(BrokerLogin *login, const BrokerConfig *broker, Credential refused,
                        int prompts)
{
    pthread_mutex_lock(&login->mutex);
    BrokerAttempts *attempts = attempts_of(login, broker);
    const Credential *all = login->credentials.items;
    size_t count = login->credentials.count;
    if (attempts->refused < count && same_credential(all[attempts->refused], refused)) {
        attempts->refused++;
        attempts->refused_at = clock_now();
    }
    Position position = {.prompts = attempts->prompts += prompts, .has_credentials = count > 0};
    if (attempts->refused < count)
        position.next = all[attempts->refused];
    if (attempts->refused > 0)
        position.last_refused = all[attempts->refused - 1];
    pthread_mutex_unlock(&login->mutex);
    return position;
}

static Position position_of(BrokerLogin *login, const BrokerConfig *broker)
{
    return advance(login, broker, (Credential){0}, 0);
}

/* Polls for the lock, so that the wait can be cancelled. */
static bool lock_prompt(BrokerLogin *login, const Wakeup *cancel)
{
    while (pthread_mutex_trylock(&login->prompt_mutex) != 0)
        if (wait_for(-1, 0, deadline_in(LOCK_POLL_INTERVAL, cancel)) == WAIT_CANCELLED)
            return false;
    return true;
}

/* The command's stderr is never quoted, since it may contain the password. */
static void fetch_from_command(BrokerLogin *login, const Wakeup *cancel)
{
    const char *words[] = {"sh", "-c", login->config->password_command};
    Error *error = &login->fetch_error;
    ChildResult result;
    bool ran = child_run((Strings){words, .count = COUNT_OF(words)}, COMMAND_OUTPUT_LIMIT, &result,
                         deadline_in(COMMAND_TIMEOUT, cancel), error);
    size_t length = strcspn(buf_text(&result.output), "\r\n");
    if (!ran) {
        login->fetched = error->kind != ERROR_CANCELLED;
        error_set(error, ERROR_LOGIN, "password_command gave no password: %s", error->text);
    } else if (result.status != 0 || !length) {
        error_set(error, ERROR_LOGIN, "password_command %s (exit %d); run it by hand to see why",
                  result.status ? "failed" : "printed no password", result.status);
    } else {
        char *password = xasprintf("%.*s", (int)length, result.output.data);
        add_credential(login, (Credential){login->config->user, password}, false);
        secret_free(password);
    }
    child_result_free(&result);
}

static void fetch(BrokerLogin *login, const Wakeup *cancel)
{
    const LoginConfig *config = login->config;
    const char *password = config->password_env ? getenv(config->password_env) : config->password;
    login->fetched = true;
    login->fetched_at = clock_now();
    login->fetch_error = (Error){0};
    if (config->password_command)
        fetch_from_command(login, cancel);
    else if (password && *password)
        add_credential(login, (Credential){config->user, password}, false);
    else if (config->password_env)
        error_set(&login->fetch_error, ERROR_LOGIN,
                  "password_env names %s, which is %s; export the password in it",
                  config->password_env, password ? "empty" : "not set");
}

Credential broker_login_current(BrokerLogin *login, const BrokerConfig *broker,
                                const Wakeup *cancel)
{
    if (!position_of(login, broker).has_credentials && lock_prompt(login, cancel)) {
        if (!login->fetched)
            fetch(login, cancel);
        pthread_mutex_unlock(&login->prompt_mutex);
    }
    return position_of(login, broker).next;
}

bool broker_login_for_openwire(BrokerLogin *login, const BrokerConfig *broker, const Wakeup *cancel,
                               Credential *credential, Error *error)
{
    *credential = broker_login_current(login, broker, cancel);
    if (!credential->user)
        *credential = position_of(login, broker).last_refused;
    if (credential->user)
        return true;
    if (!lock_prompt(login, cancel))
        return FAIL(error, ERROR_CANCELLED, "the login was cancelled");
    Error cause = login->fetch_error;
    pthread_mutex_unlock(&login->prompt_mutex);
    return !cause.kind || FAIL(error, cause.kind, "%s", cause.text);
}

static void explain(const BrokerLogin *login, Position position, Error *error)
{
    const LoginConfig *config = login->config;
    const char *source = config->password_env       ? "what password_env names"
                         : config->password_command ? "what password_command prints"
                         : config->password         ? "password in the config"
                                                    : "the password";
    if (position.last_refused.user)
        error_set(error, ERROR_LOGIN, "Jolokia refused the password of %s; check user and %s",
                  position.last_refused.user, source);
    else if (login->fetch_error.kind)
        *error = login->fetch_error;
    else
        error_set(error, ERROR_LOGIN,
                  "Jolokia needs a login; set %spassword_env or password_command",
                  config->user ? "" : "user, and ");
}

static char *ask(const BrokerLogin *login, const char *prompt, bool secret, const Wakeup *cancel)
{
    char *answer = login->asker.ask(login->asker.context, prompt, secret, cancel);
    if (answer && *answer)
        return answer;
    secret_free(answer);
    return NULL;
}

static bool ask_operator(BrokerLogin *login, const BrokerConfig *broker, bool again,
                         const Wakeup *cancel)
{
    const char *preface = again ? "The login was refused. " : "";
    char *prompt = xasprintf("%sJolokia user for %s: ", preface, broker->name);
    char *typed_user = login->config->user ? NULL : ask(login, prompt, false, cancel);
    const char *user = typed_user ? typed_user : login->config->user;
    char *password = NULL;
    free(prompt);
    if (user) {
        prompt = xasprintf("%sJolokia password of %s for %s: ", typed_user ? "" : preface, user,
                           broker->name);
        password = ask(login, prompt, true, cancel);
        free(prompt);
    }
    bool answered = password != NULL;
    if (answered)
        add_credential(login, (Credential){user, password}, true);
    secret_free(password);
    secret_free(typed_user);
    return answered;
}

void broker_login_retry(BrokerLogin *login)
{
    login->wants_retry = true;
}

/* The caller holds `prompt_mutex`. */
static void start_again(BrokerLogin *login, const Wakeup *cancel)
{
    pthread_mutex_lock(&login->mutex);
    login->before_retry = login->credentials.count;
    FOR_EACH (BrokerAttempts, attempts, login->attempts_by_broker)
        attempts->prompts = 0;
    pthread_mutex_unlock(&login->mutex);
    login->declined = false;
    fetch(login, cancel);
}

/* A broker whose retries fail waits longer each time, so that the others get their turn. */
static bool take_turn_to_retry(BrokerLogin *login, const BrokerConfig *broker)
{
    Millis now = clock_now(), allowed_at = next_retry_at;
    pthread_mutex_lock(&login->mutex);
    BrokerAttempts *attempts = attempts_of(login, broker);
    Millis pause = (Millis)RETRY_INTERVAL * MIN(attempts->retries + 1, MAX_RETRY_FACTOR);
    bool taken = now - attempts->refused_at >= pause && now >= allowed_at &&
                 atomic_compare_exchange_strong(&next_retry_at, &allowed_at, now + RETRY_INTERVAL);
    attempts->retries += taken;
    pthread_mutex_unlock(&login->mutex);
    return taken;
}

/* The caller holds `prompt_mutex`, and has no credential left for the broker. */
static void retry_if_due(BrokerLogin *login, const BrokerConfig *broker, Position position,
                         const Wakeup *cancel)
{
    if (position.has_credentials ? !take_turn_to_retry(login, broker)
                                 : clock_now() - login->fetched_at < FETCH_INTERVAL)
        return;
    fetch(login, cancel);
    pthread_mutex_lock(&login->mutex);
    attempts_of(login, broker)->refused = MAX(login->credentials.count, 1) - 1;
    pthread_mutex_unlock(&login->mutex);
}

void broker_login_accepted(BrokerLogin *login, const BrokerConfig *broker, Credential sent)
{
    pthread_mutex_lock(&login->mutex);
    BrokerAttempts *attempts = attempts_of(login, broker);
    if (sent.user && attempts->retries) {
        attempts->retries = 0;
        next_retry_at = 0;
    }
    pthread_mutex_unlock(&login->mutex);
}

bool broker_login_refused(BrokerLogin *login, const BrokerConfig *broker, Credential sent,
                          const Wakeup *cancel, Error *error)
{
    advance(login, broker, sent, 0);
    if (!lock_prompt(login, cancel))
        return FAIL(error, ERROR_CANCELLED, "the Jolokia login was cancelled");
    if (atomic_exchange(&login->wants_retry, false))
        start_again(login, cancel);
    Position position = position_of(login, broker);
    if (!position.next.user && login->unattended) {
        retry_if_due(login, broker, position, cancel);
        position = position_of(login, broker);
    }
    while (!position.next.user && login->asker.ask && !login->declined &&
           position.prompts < MAX_PROMPTS) {
        bool answered = ask_operator(login, broker, position.last_refused.user != NULL, cancel);
        if (!answered && cancel && wakeup_is_signalled(*cancel))
            break;
        login->declined = !answered;
        login->wants_retry = false; /* this prompt has met the request */
        position = advance(login, broker, (Credential){0}, 1);
    }
    if (!position.next.user)
        explain(login, position, error);
    pthread_mutex_unlock(&login->prompt_mutex);
    return position.next.user != NULL;
}
