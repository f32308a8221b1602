#include "actions/messages/message_input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "probes/base/str.h"
#include "probes/openwire/compose.h"

static Strings assignments(Task *task)
{
    Strings texts = {0};
    FOR_EACH (const OptionValue, option, task->request->options)
        if (str_equal(option->name, PROPERTY))
            *ARRAY_PUSH(task->arena, texts) = option->value;
    return texts;
}

bool message_input_parse(Task *task)
{
    if (request_has(task->request, BODY) && request_has(task->request, BODY_FILE))
        return TASK_FAIL(task, "give either " BODY " or " BODY_FILE ", not both");
    if (str_equal(request_value(task->request, BODY_FILE), "-") && isatty(STDIN_FILENO))
        return TASK_FAIL(task,
                         BODY_FILE " - reads a pipe, not the terminal; name a file, or use " BODY);
    return compose_properties(task->arena, assignments(task), clock_wall(), &(JmsMessage){0},
                              &task->error) ||
           error_wrap(&task->error, PROPERTY ": %s", task->error.text);
}

bool message_input_has_body(const Task *task)
{
    return request_has(task->request, BODY) || request_has(task->request, BODY_FILE);
}

/* A pipe may stay silent for ever, so each read waits in a way that can be cancelled. */
static bool read_all(Task *task, int fd, const char *name, ByteSpan *content)
{
    Buf bytes = {0};
    char block[65536];
    ssize_t length = 1;
    while (length > 0 && bytes.length <= MAX_BODY_BYTES && !task_is_cancelled(task))
        if (wait_for(fd, POLLIN, task_deadline(task, DAY)) == WAIT_READY &&
            (length = read(fd, block, sizeof block)) > 0)
            buf_add(&bytes, block, (size_t)length);
    if (length < 0)
        (void)TASK_FAIL(task, "cannot read %s: %s", name, strerror(errno));
    else if (bytes.length > MAX_BODY_BYTES)
        error_set(&task->error, ERROR_TOO_LARGE, "%s is over %d MiB, the most that amqtop sends",
                  name, MAX_BODY_MIB);
    else if (length == 0)
        *content = bytes_copy(task->arena,
                              (ByteSpan){(const unsigned char *)buf_text(&bytes), bytes.length});
    buf_free(&bytes);
    return length == 0;
}

bool message_input_read(Task *task, const char *path, ByteSpan *content)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return TASK_FAIL(task, "cannot read %s: %s", path, strerror(errno));
    bool complete = read_all(task, fd, path, content);
    close(fd);
    return complete;
}

bool message_input_body(Task *task, ByteSpan *content, const char **name)
{
    const char *text = request_value(task->request, BODY);
    const char *path = request_value(task->request, BODY_FILE);
    bool from_stdin = str_equal(path, "-");
    *name = text ? BODY : from_stdin ? "the standard input" : path;
    if (!text)
        return from_stdin ? read_all(task, STDIN_FILENO, *name, content)
                          : message_input_read(task, path, content);
    *content = bytes_of_text(text);
    return true;
}

void message_input_set_properties(Task *task, Arena *arena, JmsMessage *message)
{
    compose_properties(arena, assignments(task), clock_wall(), message, &(Error){0});
}

void message_input_plan_properties(Task *task)
{
    Strings names = assignments(task);
    FOR_EACH (const char *, name, names)
        *name = arena_strndup(task->arena, *name, strcspn(*name, "="));
    if (names.count)
        plan_note(task, TONE_PLAIN, "sets", "%s", str_join(task->arena, names, ", "));
}
