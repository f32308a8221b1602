/* The far ends of the links, which answer from the input's parts. The linker's --wrap puts these in
 * place of the real calls, so no target opens a socket or runs a command. */
#include <fcntl.h>
#include <sys/param.h>

#include "probes/base/json.h"
#include "probes/link/dial.h"
#include "probes/link/http.h"
#include "probes/link/shell.h"
#include "probes/link/socket.h"
#include "probes/openwire/connection.h"
#include "tests/fuzz/fuzz.h"

/* The Makefile finds the names here. */
#define STAND_IN(name) __typeof__(name) stand_in_##name __asm__("__wrap_" #name)

STAND_IN(ssh_connect);
STAND_IN(ssh_open);
STAND_IN(shell_start);
STAND_IN(shell_send);
STAND_IN(shell_receive);
STAND_IN(http_new);
STAND_IN(http_post);
STAND_IN(dial);
STAND_IN(socket_receive);
STAND_IN(connection_keep_alive);

const PairConfig FUZZ_PAIR = {
    .name = "lab",
    .brokers = {{.name = "mq-a", .ssh = "mq-a.invalid", .jolokia = "http://mq-a.invalid/"},
                {.name = "mq-b", .ssh = "mq-b.invalid"}},
};

Deadline fuzz_deadline(void)
{
    return deadline_in(MINUTE, NULL);
}

/* A host: each script prints the part of its name. */

static ByteSpan printed;

Ssh *fuzz_ssh(void)
{
    static Ssh *ssh;
    if (!ssh)
        ssh = ssh_new(FUZZ_PAIR.brokers, (Asker){0});
    return ssh;
}

bool stand_in_ssh_connect(Ssh *ssh, Deadline deadline, Error *error)
{
    (void)ssh, (void)deadline, (void)error;
    return true;
}

Stream *stand_in_ssh_open(Ssh *ssh, StreamEndpoint endpoint, int fd, Deadline deadline,
                          Error *error)
{
    (void)ssh, (void)endpoint, (void)fd, (void)deadline, (void)error;
    fatal("a fuzz target asked for an SSH stream; give its caller a stand-in");
}

bool stand_in_shell_start(Shell *shell, Deadline deadline, Error *error)
{
    (void)shell, (void)deadline, (void)error;
    return true;
}

bool stand_in_shell_send(Shell *shell, const Script *script, Strings arguments, Deadline deadline,
                         Error *error)
{
    (void)shell, (void)deadline, (void)error;
    FOR_EACH (const char *, argument, arguments)
        CHECK(*argument);
    printed = fuzz_part(script->name);
    return true;
}

bool stand_in_shell_receive(Shell *shell, Buf *output, Deadline deadline, Error *error)
{
    (void)shell, (void)deadline, (void)error;
    buf_free(output);
    buf_add(output, printed.data, printed.length);
    return true;
}

/* Jolokia: the answer to each request is the part named "TYPE MBEAN", with the operation or the one
 * attribute after that. A part named "reply" takes the place of them all. */

Http *stand_in_http_new(const char *url, const TlsFiles *tls, Ssh *tunnel)
{
    (void)url, (void)tls, (void)tunnel;
    return NULL;
}

static ByteSpan answer_to(const cJSON *request)
{
    static const char *const KEYS[] = {"type", "mbean", "operation", "attribute"};
    Buf name = {0};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (json_get_text(request, KEYS[i]))
            buf_printf(&name, "%s%s", i ? " " : "", json_get_text(request, KEYS[i]));
    ByteSpan answer = fuzz_part(buf_text(&name));
    buf_free(&name);
    static const unsigned char FAILURE[] = "{\"status\":500}";
    return answer.data ? answer : (ByteSpan){FAILURE, sizeof FAILURE - 1};
}

bool stand_in_http_post(Http *http, const HttpRequest *request, HttpReply *reply, Deadline deadline,
                        Error *error)
{
    (void)http, (void)deadline, (void)error;
    cJSON *requests = cJSON_Parse(request->body);
    CHECK(cJSON_IsArray(requests));
    Buf text = {0};
    ByteSpan whole = fuzz_part("reply");
    buf_add(&text, whole.data, whole.length);
    for (const cJSON *each = requests->child; each && !whole.data; each = each->next) {
        ByteSpan answer = answer_to(each);
        buf_add_text(&text, each == requests->child ? "[" : ",");
        buf_add(&text, answer.data, answer.length);
        buf_add_text(&text, each->next ? "" : "]");
    }
    cJSON_Delete(requests);
    *reply = (HttpReply){.status = 200};
    for (size_t at = 0, piece = 1 + text.length % 256; at < text.length; at += piece) {
        buf_add(&reply->body, text.data + at, MIN(piece, text.length - at));
        request->consume(request->context, &reply->body);
    }
    buf_free(&text);
    return true;
}

/* A transport port: it sends each part in turn, a "frame" after its length, and then hangs up. */

int stand_in_dial(const char *host, int port, int family, Deadline deadline, Error *error)
{
    (void)host, (void)port, (void)family, (void)deadline, (void)error;
    return open("/dev/null", O_RDWR | O_CLOEXEC);
}

bool stand_in_socket_receive(int fd, Buf *into, size_t limit)
{
    (void)fd, (void)limit;
    Parts parts = fuzz_parts();
    FOR_EACH (Part, part, parts) {
        if (part->taken)
            continue;
        if (str_equal(part->name, "frame"))
            bytes_add_u32(into, (uint32_t)part->bytes.length);
        buf_add(into, part->bytes.data, part->bytes.length);
        return part->taken = true;
    }
    return false;
}

void stand_in_connection_keep_alive(OpenWireConnection *connection, Millis interval)
{
    (void)connection;
    CHECK(interval > 0);
}
