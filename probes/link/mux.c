#include "probes/link/mux.h"

#include <string.h>

#include "probes/link/wire.h"

#define MUX_MSG_HELLO 0x00000001U
#define MUX_C_NEW_SESSION 0x10000002U
#define MUX_C_NEW_STDIO_FWD 0x10000008U
#define MUX_S_SESSION_OPENED 0x80000006U
#define NO_ESCAPE_CHARACTER 0xffffffffU

enum { MUX_VERSION = 4, PATIENCE = 5 * SECOND };

/* Gives the type of the next message, or 0. */
static uint32_t receive_type(int control, const Wakeup *cancel)
{
    Buf message = {0};
    Wire wire = {0};
    if (wire_receive(control, &message, deadline_in(PATIENCE, cancel)))
        wire = wire_of(&message);
    uint32_t type = wire_take_number(&wire);
    buf_free(&message);
    return type;
}

static bool send_and_free(int control, Buf *message, const Wakeup *cancel)
{
    bool sent = wire_send(control, message, deadline_in(PATIENCE, cancel));
    buf_free(message);
    return sent;
}

int mux_connect(const char *control_path, const Wakeup *cancel)
{
    int control = socket_connect(control_path);
    if (control < 0)
        return -1;
    Buf hello = {0};
    wire_add_number(&hello, MUX_MSG_HELLO);
    wire_add_number(&hello, MUX_VERSION);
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
        wire_add_number(request, 0);
    wire_add_number(request, NO_ESCAPE_CHARACTER);
    wire_add_text(request, ""); /* the terminal's type */
    wire_add_text(request, command);
}

bool mux_request(int control, const StreamGoal *goal, const int streams[3], const Wakeup *cancel)
{
    Buf request = {0};
    wire_add_number(&request, goal->command ? MUX_C_NEW_SESSION : MUX_C_NEW_STDIO_FWD);
    wire_add_number(&request, 1); /* the request's number */
    wire_add_text(&request, "");  /* reserved */
    if (goal->command) {
        add_command(&request, goal->command);
    } else {
        wire_add_text(&request, goal->host);
        wire_add_number(&request, (uint32_t)goal->port);
    }
    return send_and_free(control, &request, cancel) && send_descriptor(control, streams[0]) &&
           send_descriptor(control, streams[1]) &&
           (!goal->command || send_descriptor(control, streams[2]));
}

MuxOutcome mux_outcome(int control, const Wakeup *cancel)
{
    uint32_t type = receive_type(control, cancel);
    if (!type)
        return MUX_BROKEN;
    return type == MUX_S_SESSION_OPENED ? MUX_OPENED : MUX_REFUSED;
}
