#include "probes/link/openssh/mux.h"

#include <string.h>

#include "probes/base/bytes.h"

#define MUX_MSG_HELLO 0x00000001U
#define MUX_C_NEW_SESSION 0x10000002U
#define MUX_C_NEW_STDIO_FWD 0x10000008U
#define MUX_S_SESSION_OPENED 0x80000006U
#define NO_ESCAPE_CHARACTER 0xffffffffU

enum { MUX_VERSION = 4, TIMEOUT = 5 * SECOND };

/* Gives the type of the next message, or 0. */
static uint32_t receive_type(int control, const Wakeup *cancel)
{
    Buf message = {0};
    ByteSpan input = {0};
    if (socket_receive_frame(control, &message, deadline_in(TIMEOUT, cancel)))
        input = bytes_of(&message);
    uint32_t type = bytes_take_u32(&input);
    buf_free(&message);
    return type;
}

static bool send_and_free(int control, Buf *message, const Wakeup *cancel)
{
    bool sent = socket_send_frame(control, message, deadline_in(TIMEOUT, cancel));
    buf_free(message);
    return sent;
}

int mux_connect(const char *control_path, const Wakeup *cancel)
{
    int control = socket_connect(control_path);
    if (control < 0)
        return -1;
    Buf hello = {0};
    bytes_add_u32(&hello, MUX_MSG_HELLO);
    bytes_add_u32(&hello, MUX_VERSION);
    if (!send_and_free(control, &hello, cancel) || receive_type(control, cancel) != MUX_MSG_HELLO)
        socket_close(&control);
    return control;
}

static bool send_descriptor(int control, int fd)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof space};
    struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(space, &header, sizeof header);
    memcpy(space + CMSG_LEN(0), &fd, sizeof fd);
    return sendmsg(control, &message, MSG_NOSIGNAL) == 1;
}

static void add_command(Buf *request, const char *command)
{
    for (int i = 0; i < 4; i++) /* no terminal, X11, agent or subsystem */
        bytes_add_u32(request, 0);
    bytes_add_u32(request, NO_ESCAPE_CHARACTER);
    bytes_add_text(request, ""); /* the terminal's type */
    bytes_add_text(request, command);
}

bool mux_request(int control, const StreamEndpoint *endpoint, const int streams[3],
                 const Wakeup *cancel)
{
    Buf request = {0};
    bytes_add_u32(&request, endpoint->command ? MUX_C_NEW_SESSION : MUX_C_NEW_STDIO_FWD);
    bytes_add_u32(&request, 1);   /* the request's number */
    bytes_add_text(&request, ""); /* reserved */
    if (endpoint->command) {
        add_command(&request, endpoint->command);
    } else {
        bytes_add_text(&request, endpoint->host);
        bytes_add_u32(&request, (uint32_t)endpoint->port);
    }
    return send_and_free(control, &request, cancel) && send_descriptor(control, streams[0]) &&
           send_descriptor(control, streams[1]) &&
           (!endpoint->command || send_descriptor(control, streams[2]));
}

MuxOutcome mux_outcome(int control, const Wakeup *cancel)
{
    uint32_t type = receive_type(control, cancel);
    if (!type)
        return MUX_BROKEN;
    return type == MUX_S_SESSION_OPENED ? MUX_OPENED : MUX_REFUSED;
}
