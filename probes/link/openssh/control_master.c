/* The OpenSSH backend: a session that the system's `ssh` keeps open as a ControlMaster. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/bytes.h"
#include "probes/link/backend.h"
#include "probes/link/openssh/options.h"
#include "probes/link/relay.h"
#include "probes/link/ssh_child.h"

/* The protocol of the master's socket (OpenSSH's PROTOCOL.mux). Speaking it directly saves running
 * an `ssh` for each stream, and keeps the user's ssh_config from affecting the streams. */

#define MUX_MSG_HELLO 0x00000001U
#define MUX_C_NEW_SESSION 0x10000002U
#define MUX_C_NEW_STDIO_FWD 0x10000008U
#define MUX_S_SESSION_OPENED 0x80000006U
#define NO_ESCAPE_CHARACTER 0xffffffffU

enum { MUX_VERSION = 4, MUX_TIMEOUT = 5 * SECOND };

/* Gives the type of the next message, or 0. */
static uint32_t receive_type(int control, const Wakeup *cancel)
{
    Buf message = {0};
    ByteSpan input = {0};
    if (socket_receive_frame(control, &message, deadline_in(MUX_TIMEOUT, cancel)))
        input = bytes_of(&message);
    uint32_t type = bytes_take_u32(&input);
    buf_free(&message);
    return type;
}

static bool send_and_free(int control, Buf *message, const Wakeup *cancel)
{
    bool sent = socket_send_frame(control, message, deadline_in(MUX_TIMEOUT, cancel));
    buf_free(message);
    return sent;
}

/* Gives a connection that the caller closes, or -1 if no master answers. */
static int mux_connect(const char *control_path, const Wakeup *cancel)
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

/* Requests one stream, which lasts until `control` is closed. The master gets copies of `streams`:
 * stdin, stdout and, for a command, stderr. */
static bool mux_request(int control, const StreamEndpoint *endpoint, const int streams[3],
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

/* The master and its streams */

enum { READY_POLL_INTERVAL = 5, MAX_TMPDIR_LENGTH = 64 };

/* One stream, which lasts until `control` is closed. */
typedef struct MuxStream {
    Relay relay;
    int control;
    bool opened;
    struct MuxStream *next;
} MuxStream;

typedef struct {
    SshChild child;
    const Wakeup *cancel;
    char *directory;
    const char *control_path;
    MuxStream *streams;
    bool broken;
} Master;

/* A socket's path must be short, and ssh expands % and $ in it. */
static const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    bool fits = directory && *directory == '/' && strlen(directory) <= MAX_TMPDIR_LENGTH &&
                !strpbrk(directory, "%$");
    return fits ? directory : "/tmp";
}

static bool make_directory(Master *master, Arena *arena, Error *error)
{
    master->directory = mkdtemp(arena_printf(arena, "%s/amqtop-ssh-XXXXXX", temporary_directory()));
    if (!master->directory)
        return FAIL(error, ERROR_FAILED, "cannot make a directory in %s: %s; set TMPDIR",
                    temporary_directory(), strerror(errno));
    master->control_path = arena_printf(arena, "%s/mux", master->directory);
    return true;
}

static bool is_alive(const Master *master)
{
    int control = mux_connect(master->control_path, master->cancel);
    bool answered = control >= 0;
    socket_close(&control);
    return answered;
}

/* The master opens its socket once it has logged in. */
static bool await_login(Master *master, Error *error)
{
    while (!is_alive(master)) {
        if (!ssh_child_wait(&master->child, -1, 0, READY_POLL_INTERVAL, error))
            return false;
        if (!ssh_child_read_stderr(&master->child)) {
            ssh_child_explain(&master->child, error);
            return false;
        }
    }
    ssh_child_logged_in(&master->child);
    return true;
}

static void remove_stream(MuxStream **link)
{
    MuxStream *mux = *link;
    *link = mux->next;
    socket_close(&mux->control);
    relay_close(&mux->relay);
    free(mux);
}

static void master_close(void *session, const Error *cause)
{
    Master *master = session;
    while (master->streams) {
        stream_end(master->streams->relay.stream, cause);
        remove_stream(&master->streams);
    }
    ssh_child_end(&master->child);
    if (master->directory) {
        unlink(master->control_path);
        rmdir(master->directory);
    }
}

static void *master_connect(SshLogin *login, Error *error)
{
    Master *master = ARENA_NEW(login->arena, Master);
    *master = (Master){.child = NO_SSH_CHILD(login), .cancel = login->deadline.cancel};
    if (make_directory(master, login->arena, error) &&
        ssh_child_start(&master->child, openssh_master_command(login, master->control_path),
                        CHILD_NO_STREAM, master->directory, error) &&
        await_login(master, error))
        return master;
    master_close(master, error);
    return NULL;
}

static void master_add(void *session, Stream *stream)
{
    Master *master = session;
    int streams[3];
    MuxStream *mux = xcalloc(1, sizeof *mux);
    *mux = (MuxStream){relay_open(stream, streams), .next = master->streams};
    master->streams = mux;
    mux->control = master->broken ? -1 : mux_connect(master->control_path, master->cancel);
    if (mux->control < 0 ||
        !mux_request(mux->control, stream_endpoint(stream), streams, master->cancel))
        master->broken = true;
    close(streams[1]);
    close(streams[2]);
}

/* Each of the next two functions gives false once it has ended the stream. */

static bool read_open_result(Master *master, MuxStream *mux)
{
    if (wait_for(mux->control, POLLIN, deadline_in(0, NULL)) != WAIT_READY)
        return true;
    uint32_t answer = receive_type(mux->control, master->cancel);
    master->broken = !answer;
    mux->opened = answer == MUX_S_SESSION_OPENED;
    if (mux->opened)
        stream_mark_open(mux->relay.stream);
    if (mux->opened || master->broken)
        return true;
    /* The master gives the reason only on its stderr, before it sends the refusal. */
    ssh_child_read_stderr(&master->child);
    stream_refuse(mux->relay.stream, buf_text(&master->child.stderr_text));
    buf_clear(&master->child.stderr_text);
    return false;
}

static bool advance(Master *master, MuxStream *mux)
{
    if (!mux->opened)
        return read_open_result(master, mux);
    if (!stream_is_abandoned(mux->relay.stream)) {
        if (relay_advance(&mux->relay))
            return true;
        master->broken = !is_alive(master); /* a master that is ending closes every output too */
    }
    if (!master->broken)
        stream_end(mux->relay.stream, NULL);
    return master->broken;
}

static void await_work(const Master *master, Wakeup wake)
{
    PollSet set = {0};
    poll_set_add(&set, wake.fd, POLLIN);
    poll_set_add(&set, master->child.stderr_fd, POLLIN);
    for (const MuxStream *mux = master->streams; mux; mux = mux->next)
        if (mux->opened)
            relay_add_to_poll(&mux->relay, &set);
        else
            poll_set_add(&set, mux->control, POLLIN);
    poll_set_wait(&set, MINUTE);
    free(set.items);
}

static bool master_serve(void *session, Wakeup wake, Error *error)
{
    Master *master = session;
    for (MuxStream **link = &master->streams; *link && !master->broken;)
        if (advance(master, *link))
            link = &(*link)->next;
        else
            remove_stream(link);
    if (master->broken || !ssh_child_read_stderr(&master->child))
        return FAIL(error, ERROR_UNREACHABLE, "the connection to %s was lost",
                    master->child.login->target->alias);
    await_work(master, wake);
    return true;
}

const SshBackend OPENSSH_BACKEND = {master_connect, master_add, master_serve, master_close};
