#include "probes/link/libssh2/agent.h"

#include "probes/base/str.h"
#include "probes/link/socket.h"

/* From draft-miller-ssh-agent. The type of a successful answer is that of its request plus one. */
enum { REQUEST_IDENTITIES = 11, SIGN_REQUEST = 13 };
enum { RSA_SHA2_256 = 2, RSA_SHA2_512 = 4 };
enum { LIST_TIMEOUT = 2 * SECOND };

/* Frees `message`, and gives the body of the answer. */
static ByteSpan exchange(Arena *arena, const char *socket_path, Buf *message, Deadline deadline)
{
    int wanted = message->data[0] + 1;
    int fd = socket_path ? socket_connect(socket_path) : -1;
    ByteSpan answer = {0};
    if (fd >= 0 && socket_send_frame(fd, message, deadline) &&
        socket_receive_frame(fd, message, deadline) && message->data[0] == wanted)
        answer = bytes_copy(arena, bytes_of(message));
    bytes_take(&answer, 1);
    socket_close(&fd);
    buf_free(message);
    return answer;
}

PublicKeys agent_keys(Arena *arena, const char *socket_path, Deadline deadline)
{
    if (deadline_left(deadline) > LIST_TIMEOUT)
        deadline = deadline_in(LIST_TIMEOUT, deadline.cancel);
    Buf message = {0};
    buf_add(&message, &(char){REQUEST_IDENTITIES}, 1);
    ByteSpan answer = exchange(arena, socket_path, &message, deadline);
    PublicKeys keys = {0};
    for (uint32_t left = bytes_take_u32(&answer); left && answer.length; left--) {
        *ARRAY_PUSH(arena, keys) = bytes_take_string(&answer);
        bytes_take_string(&answer); /* its comment */
    }
    return keys;
}

/* The request names the algorithm that the signature has to use (RFC 4252, section 7). */
static uint32_t flags_for(Arena *arena, ByteSpan request)
{
    bytes_take_string(&request);
    bytes_take(&request, 1);
    for (int i = 0; i < 3; i++)
        bytes_take_string(&request);
    bytes_take(&request, 1);
    const char *algorithm = bytes_take_text(&request, arena);
    if (str_equal(algorithm, "rsa-sha2-512"))
        return RSA_SHA2_512;
    return str_equal(algorithm, "rsa-sha2-256") ? RSA_SHA2_256 : 0;
}

ByteSpan agent_sign(Arena *arena, const char *socket_path, ByteSpan key, ByteSpan request,
                    Deadline deadline)
{
    Buf message = {0};
    buf_add(&message, &(char){SIGN_REQUEST}, 1);
    bytes_add_string(&message, key.data, key.length);
    bytes_add_string(&message, request.data, request.length);
    bytes_add_u32(&message, flags_for(arena, request));
    ByteSpan answer = exchange(arena, socket_path, &message, deadline);
    ByteSpan signature = bytes_take_string(&answer);
    bytes_take_string(&signature);
    return bytes_take_string(&signature);
}
