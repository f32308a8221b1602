#include "probes/link/askpass.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/bytes.h"
#include "probes/base/str.h"
#include "probes/link/socket.h"

#define SOCKET_VARIABLE "AMQTOP_ASKPASS"

static void add_first_argument(Buf *message)
{
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    char *argument = NULL;
    size_t size = 0;
    bool found = arguments && getdelim(&argument, &size, '\0', arguments) > 0 &&
                 getdelim(&argument, &size, '\0', arguments) > 0;
    bytes_add_text(message, found ? argument : "");
    free(argument);
    if (arguments)
        fclose(arguments);
}

void askpass_relay_if_called(void)
{
    const char *path = getenv(SOCKET_VARIABLE), *kind = getenv("SSH_ASKPASS_PROMPT");
    if (!path)
        return;
    if (str_equal(kind, "none")) /* a notice, such as to touch a security key */
        _exit(EXIT_SUCCESS);
    Buf message = {0};
    bytes_add_u32(&message, (uint32_t)getppid());
    add_first_argument(&message);
    Deadline deadline = deadline_in(DAY, NULL);
    int fd = socket_connect(path);
    bool answered = fd >= 0 && socket_send_frame(fd, &message, deadline) &&
                    socket_receive_frame(fd, &message, deadline) &&
                    dprintf(STDOUT_FILENO, "%s\n", buf_text(&message)) > 0;
    _exit(answered ? EXIT_SUCCESS : EXIT_FAILURE);
}

int askpass_listen(Arena *arena, Strings *environment)
{
    char name[TOKEN_SIZE];
    int listener = socket_listen(name);
    *ARRAY_PUSH(arena, *environment) = arena_printf(arena, SOCKET_VARIABLE "=@%s", name);
    /* Unlike the program's path, /proc/PID/exe still works after an upgrade has replaced the
     * file. */
    *ARRAY_PUSH(arena, *environment) = arena_printf(arena, "SSH_ASKPASS=/proc/%d/exe", getpid());
    *ARRAY_PUSH(arena, *environment) = "SSH_ASKPASS_REQUIRE=force";
    if (!getenv("DISPLAY")) /* an ssh before 8.4 uses SSH_ASKPASS only if this is set */
        *ARRAY_PUSH(arena, *environment) = "DISPLAY=amqtop";
    return listener;
}

static bool answer_question(int fd, LoginQuestion question, SshLogin *login, Error *error)
{
    /* Only an `ssh` within the user's own ProxyCommand can ask this. */
    if (strstr(question.text, "continue connecting (yes/no"))
        return FAIL(error, ERROR_UNTRUSTED,
                    "unknown host key on the way to %s: check it and accept it with `%s`",
                    login->target->alias, target_ssh_command(login->arena, login->target));
    char *answer = ssh_login_ask(login, question);
    if (!answer)
        return is_passphrase_question(question.text) ||
               FAIL(error, ERROR_LOGIN, "the login to %s needs an answer to \"%s\", and got none",
                    login->target->alias, question.text);
    socket_send_frame(fd, &(Buf){.data = answer, .length = strlen(answer)}, login->deadline);
    secret_free(answer);
    return true;
}

bool askpass_answer(int listener, pid_t leader, SshLogin *login, Error *error)
{
    struct ucred peer;
    int fd = socket_accept(listener, &peer);
    Buf message = {0};
    bool go_on = true;
    if (fd >= 0 && peer.uid == geteuid() && getsid(peer.pid) == leader &&
        socket_receive_frame(fd, &message, login->deadline)) {
        ByteSpan input = bytes_of(&message);
        LoginQuestion question = {.source = (int)bytes_take_u32(&input)};
        question.text = bytes_take_text(&input, login->arena);
        go_on = answer_question(fd, question, login, error);
    }
    buf_free(&message);
    socket_close(&fd);
    return go_on;
}
