#include "probes/notify/receiver.h"

#include <stdlib.h>
#include <string.h>

#include "probes/base/child.h"
#include "probes/base/debug_log.h"
#include "probes/link/http.h"

enum { COMMAND_LIMIT = 30 * SECOND, POST_LIMIT = 10 * SECOND, REPLY_LIMIT = 1024 * 1024 };

/* The command's output is never quoted, since a shell's errors quote the command. */
static bool run_command(const char *command, const char *line, const Wakeup *cancel, Error *error)
{
    const char *words[] = {"sh", "-c", command};
    int status = 0;
    if (child_feed((Strings){words, .count = COUNT_OF(words)}, line, &status,
                   deadline_in(COMMAND_LIMIT, cancel), error))
        return status == 0 ||
               FAIL(error, ERROR_FAILED, "the command %s (exit %d); run it by hand to see why",
                    status == 127 ? "was not found" : "failed", status);
    if (error->kind == ERROR_TIMEOUT)
        error_set(error, ERROR_TIMEOUT, "the command was killed, as it had not ended after %d s",
                  COMMAND_LIMIT / SECOND);
    return false;
}

static bool post(const char *url, const char *line, const Wakeup *cancel, Error *error)
{
    Http *http = http_new_webhook(url);
    HttpRequest request = {.body = line, .reply_limit = REPLY_LIMIT, .once = true};
    HttpReply reply;
    bool replied = http_post(http, &request, &reply, deadline_in(POST_LIMIT, cancel), error);
    buf_free(&reply.body);
    http_free(http);
    if (!replied || reply.status / 100 == 2)
        return replied;
    const char *fix = reply.status / 100 == 3 ? "; set the URL to which it redirects"
                      : reply.status / 100 == 4 && reply.status != 429
                          ? "; check the URL, and that the webhook still exists"
                          : "";
    return FAIL(error, ERROR_FAILED, "the server answered with HTTP %ld%s", reply.status, fix);
}

static const struct {
    const char *key;
    size_t field; /* in PairConfig */
    bool (*send)(const char *setting, const char *line, const Wakeup *cancel, Error *error);
} RECEIVER_TABLE[RECEIVERS] = {
    [RECEIVER_COMMAND] = {"notify_command", offsetof(PairConfig, notify_command), run_command},
    [RECEIVER_URL] = {"notify_url", offsetof(PairConfig, notify_url), post},
};

static const char *setting_of(const PairConfig *pair, Receiver receiver)
{
    const void *field = (const char *)pair + RECEIVER_TABLE[receiver].field;
    return *(const char *const *)field;
}

const char *receiver_key(Receiver receiver)
{
    return RECEIVER_TABLE[receiver].key;
}

bool receiver_is_set(const PairConfig *pair, Receiver receiver)
{
    return setting_of(pair, receiver);
}

bool receiver_any_is_set(const PairConfig *pair)
{
    return pair->notify_command || pair->notify_url;
}

bool receiver_send(const PairConfig *pair, Receiver receiver, const char *line,
                   const Wakeup *cancel, Error *error)
{
    Millis started = clock_now();
    bool sent = RECEIVER_TABLE[receiver].send(setting_of(pair, receiver), line, cancel, error);
    debug_log((DebugEvent){"notify", pair->name, started, .error = sent ? NULL : error}, "%s",
              receiver_key(receiver));
    return sent;
}

struct NoticeDelivery {
    const PairConfig *pair;
    Receiver receiver;
    char *line;
    Wakeup done, cancel;
    pthread_t thread;
    _Atomic bool is_done;
    bool sent; /* this and `error` are read after the join */
    Error error;
};

static void *deliver(void *argument)
{
    NoticeDelivery *delivery = argument;
    delivery->sent = receiver_send(delivery->pair, delivery->receiver, delivery->line,
                                   &delivery->cancel, &delivery->error);
    delivery->is_done = true;
    wakeup_signal(delivery->done);
    return NULL;
}

NoticeDelivery *delivery_start(const PairConfig *pair, Receiver receiver, const char *line,
                               Wakeup done)
{
    NoticeDelivery *delivery = xcalloc(1, sizeof *delivery);
    *delivery = (NoticeDelivery){pair, receiver, xstrdup(line), done, .cancel = wakeup_open()};
    delivery->thread = thread_start(deliver, delivery);
    return delivery;
}

bool delivery_is_done(const NoticeDelivery *delivery)
{
    return delivery->is_done;
}

bool delivery_finish(NoticeDelivery *delivery, Error *error)
{
    wakeup_signal(delivery->cancel);
    pthread_join(delivery->thread, NULL);
    bool sent = delivery->sent;
    *error = delivery->error;
    wakeup_close(delivery->cancel);
    free(delivery->line);
    free(delivery);
    return sent;
}
