#include "probes/link/agent.h"

#include "probes/base/str.h"
#include "probes/link/socket.h"

/* From draft-miller-ssh-agent. The number of each answer follows that of its request. */
enum { REQUEST_IDENTITIES = 11, SIGN_REQUEST = 13 };
enum { RSA_SHA2_256 = 2, RSA_SHA2_512 = 4 };
enum { LIST_PATIENCE = 2 * SECOND };

/* Frees `message`, and gives the body of the answer. */
static Wire exchange(Arena *arena, const char *socket_path, Buf *message, Deadline deadline)
{
    int wanted = message->data[0] + 1;
    int fd = socket_path ? socket_connect(socket_path) : -1;
    Wire answer = {0};
    if (fd >= 0 && wire_send(fd, message, deadline) && wire_receive(fd, message, deadline) &&
        message->data[0] == wanted)
        answer = wire_copy(arena, wire_of(message));
    wire_take(&answer, 1);
    socket_close(&fd);
    buf_free(message);
    return answer;
}

PublicKeys agent_keys(Arena *arena, const char *socket_path, Deadline deadline)
{
    if (deadline_left(deadline) > LIST_PATIENCE)
        deadline = deadline_in(LIST_PATIENCE, deadline.cancel);
    Buf message = {0};
    buf_add(&message, &(char){REQUEST_IDENTITIES}, 1);
    Wire answer = exchange(arena, socket_path, &message, deadline);
    PublicKeys keys = {0};
    for (uint32_t left = wire_take_number(&answer); left && answer.length; left--) {
        *ARRAY_PUSH(arena, keys) = wire_take_string(&answer);
        wire_take_string(&answer); /* its comment */
    }
    return keys;
}

/* The request names the algorithm that the signature has to use (RFC 4252, section 7). */
static uint32_t flags_for(Arena *arena, Wire request)
{
    wire_take_string(&request);
    wire_take(&request, 1);
    for (int i = 0; i < 3; i++)
        wire_take_string(&request);
    wire_take(&request, 1);
    const char *algorithm = wire_take_text(&request, arena);
    if (str_equal(algorithm, "rsa-sha2-512"))
        return RSA_SHA2_512;
    return str_equal(algorithm, "rsa-sha2-256") ? RSA_SHA2_256 : 0;
}

Wire agent_sign(Arena *arena, const char *socket_path, Wire key, Wire request, Deadline deadline)
{
    Buf message = {0};
    buf_add(&message, &(char){SIGN_REQUEST}, 1);
    wire_add_string(&message, key.data, key.length);
    wire_add_string(&message, request.data, request.length);
    wire_add_number(&message, flags_for(arena, request));
    Wire answer = exchange(arena, socket_path, &message, deadline);
    Wire signature = wire_take_string(&answer);
    wire_take_string(&signature);
    return wire_take_string(&signature);
}
