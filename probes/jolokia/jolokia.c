#include "probes/jolokia/jolokia.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/debug_log.h"
#include "probes/base/str.h"
#include "probes/jolokia/bulk.h"
#include "probes/link/http.h"

enum { HTTP_UNAUTHORIZED = 401, HTTP_TOO_MANY_REQUESTS = 429 };
enum { MIN_BACKOFF = 20, MAX_BACKOFF = 2560 }; /* ms */

struct Jolokia {
    const BrokerConfig *config;
    BrokerLogin *login;
    Http *http;
};

Jolokia *jolokia_new(const BrokerConfig *config, BrokerLogin *login, Ssh *ssh)
{
    /* The JVM agent answers 404 without a trailing slash; the servlet accepts both forms. */
    bool needs_no_slash = str_ends(config->jolokia, "/") || strchr(config->jolokia, '?');
    char *url = xasprintf("%s%s", config->jolokia, needs_no_slash ? "" : "/");
    Ssh *tunnel = config->jolokia_via == JOLOKIA_VIA_SSH ? ssh : NULL;
    Jolokia *jolokia = xcalloc(1, sizeof *jolokia);
    *jolokia = (Jolokia){config, login, http_new(url, &config->tls, tunnel)};
    free(url);
    return jolokia;
}

void jolokia_free(Jolokia *jolokia)
{
    if (jolokia)
        http_free(jolokia->http);
    free(jolokia);
}

const char *jolokia_broker_name(const Jolokia *jolokia)
{
    return jolokia->config->name;
}

JolokiaCall call_begin(Jolokia *jolokia, Deadline deadline, Reading *reading)
{
    *reading = (Reading){.asked = clock_now()};
    return (JolokiaCall){jolokia, deadline, reading};
}

bool call_end(const JolokiaCall *call)
{
    call->reading->answered = clock_now();
    return !call->reading->error.kind;
}

/* The time since `from` went on getting a password, and is not the broker's response time. */
static void exclude_login_time(JolokiaCall *call, Millis from)
{
    Millis spent = clock_now() - from;
    call->deadline.at += spent;
    call->reading->asked += spent;
}

static Credential current_login(JolokiaCall *call)
{
    Millis from = clock_now();
    Credential credential =
        broker_login_current(call->jolokia->login, call->jolokia->config, call->deadline.cancel);
    exclude_login_time(call, from);
    return credential;
}

static bool find_other_login(JolokiaCall *call, Credential refused)
{
    Millis from = clock_now();
    bool found = broker_login_refused(call->jolokia->login, call->jolokia->config, refused,
                                      call->deadline.cancel, &call->reading->error);
    exclude_login_time(call, from);
    return found;
}

/* Jetty's rate limit, which all tunnelled clients share, rejects a request before Jolokia sees
 * it. So even a change can safely be sent again. */
static bool back_off(const JolokiaCall *call, Millis *backoff)
{
    *backoff = *backoff ? *backoff * 2 : MIN_BACKOFF;
    return *backoff <= MAX_BACKOFF && *backoff * 2 < deadline_left(call->deadline) &&
           wait_for(-1, 0, deadline_in(*backoff, call->deadline.cancel)) == WAIT_TIMEOUT;
}

/* Logs what each request is about, but not its arguments or values, which may be selectors. */
static void log_post(const JolokiaCall *call, const char *body, Millis started, long http_status)
{
    static const char *const KEYS[] = {"type", "mbean", "operation", "attribute"};
    if (!debug_log_is_on())
        return;
    Buf summary = {0};
    cJSON *requests = json_parse(json_span(body));
    for (const cJSON *each = requests ? requests->child : NULL; each; each = each->next) {
        buf_add_text(&summary, summary.length ? ";" : "POST");
        for (size_t i = 0; i < COUNT_OF(KEYS); i++)
            if (json_get_text(each, KEYS[i]))
                buf_printf(&summary, " %s", json_get_text(each, KEYS[i]));
    }
    cJSON_Delete(requests);
    char *result = http_status ? xasprintf("HTTP %ld", http_status) : NULL;
    debug_log((DebugEvent){"jolokia", call->jolokia->config->name, started,
                           http_status ? NULL : &call->reading->error, result},
              "%s", buf_text(&summary));
    free(result);
    buf_free(&summary);
}

bool call_post(JolokiaCall *call, Bulk *bulk, size_t reply_limit)
{
    Error *error = &call->reading->error;
    const char *body = bulk_finish(bulk);
    for (Millis backoff = 0;;) {
        Credential login = current_login(call);
        HttpRequest request = {.body = body,
                               .user = login.user,
                               .password = login.password,
                               .reply_limit = reply_limit,
                               .once = bulk->changes,
                               .consume = bulk_consume,
                               .context = bulk};
        HttpReply reply = {0};
        Millis started = clock_now();
        bool replied = http_post(call->jolokia->http, &request, &reply, call->deadline, error);
        log_post(call, body, started, replied ? reply.status : 0);
        if (replied && reply.status == HTTP_TOO_MANY_REQUESTS && back_off(call, &backoff)) {
            buf_free(&reply.body);
            continue;
        }
        if (replied && reply.status != HTTP_UNAUTHORIZED) {
            if (reply.status / 100 == 2)
                broker_login_accepted(call->jolokia->login, call->jolokia->config, login);
            return bulk_parse_reply(bulk, reply.status, &reply.body, error);
        }
        buf_free(&reply.body);
        if (!replied || !find_other_login(call, login))
            return false;
    }
}

bool jolokia_post(Jolokia *jolokia, Bulk *bulk, size_t reply_limit, Deadline deadline, Error *error)
{
    Reading reading;
    JolokiaCall call = call_begin(jolokia, deadline, &reading);
    if (call_post(&call, bulk, reply_limit))
        return true;
    *error = reading.error;
    return false;
}
