#include "actions/messages/selection.h"

#include <inttypes.h>
#include <string.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/config/values.h"
#include "probes/messages/selector.h"

enum { MAX_SELECTOR_BYTES = 15000, MAX_IDS = 400, IDS_NAMED = 3 };

#define SPACES " \t\r\n\f"

static bool read_quantity(Task *task, const char *option, const ValueKind *kind, Number *number)
{
    const char *text = request_value(task->request, option);
    if (!text)
        return true;
    const char *value = kind->check(&(RawValue){task->arena, .text = text}, &task->error);
    if (!value)
        return error_wrap(&task->error, "%s %s", option, task->error.text);
    kind->store(task->arena, value, number);
    return *number > 0 || TASK_FAIL(task, "%s must be above 0; to %s every message, leave it out",
                                    option, task->request->action->name);
}

/* An empty value, as from an unset shell variable, must not select every message. */
static bool check_not_empty(Task *task, const OptionValue *option)
{
    return option->value[strspn(option->value, SPACES)] ||
           TASK_FAIL(task, "%s is empty; to %s every message, leave it out", option->name,
                     task->request->action->name);
}

/* An id that was pasted, or read from a file, may have white space around it. */
static void add_id(Arena *arena, Strings *ids, const char *text)
{
    text += strspn(text, SPACES);
    size_t length = strlen(text);
    while (strchr(SPACES, text[length - 1]))
        length--;
    const char *id = arena_strndup(arena, text, length);
    strings_add_once(arena, ids, id);
}

bool selection_parse(Task *task, Selection *selection)
{
    const char *action = task->request->action->name;
    *selection = SELECTION_OF_ALL;
    selection->selector = request_value(task->request, SELECTOR);
    FOR_EACH (const OptionValue, option, task->request->options) {
        bool is_id = str_equal(option->name, ID);
        if ((is_id || str_equal(option->name, SELECTOR)) && !check_not_empty(task, option))
            return false;
        if (is_id)
            add_id(task->arena, &selection->ids, option->value);
        if (selection->ids.count > MAX_IDS)
            return TASK_FAIL(task, ID " takes %d ids at most; %s them in parts", MAX_IDS, action);
    }
    if (selection->selector && strlen(selection->selector) > MAX_SELECTOR_BYTES)
        return TASK_FAIL(task, SELECTOR " is limited to %d bytes; %s in several parts",
                         MAX_SELECTOR_BYTES, action);
    if (selection->ids.count && request_has(task->request, COUNT))
        return TASK_FAIL(task, ID " names each message, so it cannot be combined with " COUNT);
    return read_quantity(task, OLDER_THAN, &VALUE_DURATION, &selection->older_than) &&
           read_quantity(task, COUNT, &VALUE_COUNT, &selection->count);
}

bool selection_has_condition(const Selection *selection)
{
    return selection->selector || known(selection->older_than) || selection->ids.count;
}

Number selection_limit(const Selection *selection)
{
    return selection->ids.count ? (Number)selection->ids.count : selection->count;
}

/* The ids come first, so that the broker evaluates the operator's selector on no other message. */
const char *selection_selector(Arena *arena, const Selection *selection)
{
    return selector_and(
        arena, selection->ids.count ? selector_in(arena, "JMSMessageID", selection->ids) : NULL,
        selection->selector);
}

/* A message that was sent without a timestamp is aged by its time of arrival. */
const char *selection_selector_at(Arena *arena, const Selection *selection, WallTime now)
{
    const char *selector = selection_selector(arena, selection);
    if (!known(selection->older_than))
        return selector;
    WallTime then = now - selection->older_than;
    return selector_and(arena, selector,
                        arena_printf(arena,
                                     "JMSTimestamp < %" PRId64 " AND (JMSTimestamp <> 0 OR %s)",
                                     then, selector_arrived_by(arena, then)));
}

static const char *of_each_queue(const Task *task)
{
    return task->request->operands.count > 1 ? " of each queue" : "";
}

static const char *age_of(Task *task, const Selection *selection)
{
    return known(selection->older_than)
               ? arena_printf(task->arena, " sent over %s ago",
                              format_duration(task->arena, figure_of(selection->older_than)))
               : "";
}

const char *selection_title(Task *task, const Selection *selection, Number depth, bool narrowed)
{
    Arena *arena = task->arena;
    bool matching = narrowed || selection->selector;
    const char *noun = matching ? "matching message" : "message", *age = age_of(task, selection);
    if (selection->ids.count)
        return format_plural(arena, (Number)selection->ids.count, "selected message");
    if (known(selection->count))
        return arena_printf(arena, "the first %s%s%s", format_plural(arena, selection->count, noun),
                            age, of_each_queue(task));
    if (matching || *age || !known(depth))
        return arena_printf(arena, "the %ss%s", noun, age);
    return arena_printf(arena, "%s%s", depth > 1 ? "all " : "", task_messages(task, depth));
}

const char *selection_queues(Task *task)
{
    size_t count = task->request->operands.count;
    return count > 1 ? format_plural(task->arena, (Number)count, "queue")
                     : task->request->operands.items->name;
}

const char *selection_describe(Task *task, const Selection *selection, const char *noun)
{
    Buf text = {0};
    if (selection->ids.count)
        buf_add_text(&text, str_join_first(task->arena, selection->ids, IDS_NAMED));
    else if (known(selection->count))
        buf_printf(&text, "the first %s%s", format_plural(task->arena, selection->count, noun),
                   of_each_queue(task));
    else
        buf_printf(&text, "every %s", noun);
    buf_add_text(&text, age_of(task, selection));
    if (selection->selector)
        buf_printf(&text, " where %s", selection->selector);
    return buf_finish(&text, task->arena);
}

/* ActiveMQ's own ids end in the numbers of a session, a producer and a message. */
bool selection_ids_may_repeat(const Selection *selection)
{
    FOR_EACH (const char *const, id, selection->ids) {
        int colons = 0;
        for (size_t at = strlen(*id); at && strchr("0123456789:", (*id)[at - 1]); at--)
            colons += (*id)[at - 1] == ':';
        if (colons < 3)
            return true;
    }
    return false;
}

bool selection_check_repeats(Task *task, const Selection *selection, const char *queue,
                             Number matches)
{
    return !selection->ids.count || matches <= (Number)selection->ids.count ||
           TASK_FAIL(
               task,
               "%s of %.200s have the %s %.400s, because a producer has used an id again. Add "
               "a " SELECTOR " that tells them apart, or take them all with " SELECTOR
               " \"JMSMessageID = 'ID'\"",
               task_messages(task, matches), queue, selection->ids.count > 1 ? "ids" : "id",
               str_join_first(task->arena, selection->ids, IDS_NAMED));
}

static Strings missing_ids(Arena *arena, const Selection *selection, Strings found)
{
    Strings missing = {0};
    FOR_EACH (const char *const, id, selection->ids)
        if (!strings_contain(found, *id))
            *ARRAY_PUSH(arena, missing) = *id;
    return missing;
}

bool selection_check_ids(Task *task, const Selection *selection, Strings found, const char *why)
{
    Strings missing = missing_ids(task->arena, selection, found);
    bool has_other_tests = selection->selector || known(selection->older_than);
    return !missing.count ||
           TASK_FAIL(task,
                     "%zu of the %s given %s not found in %.200s: %.400s. Such a message %s%s. "
                     "amqtop find ID shows what became of it",
                     missing.count, format_plural(task->arena, (Number)selection->ids.count, "id"),
                     missing.count > 1 ? "were" : "was", selection_queues(task),
                     str_join_first(task->arena, missing, IDS_NAMED), why,
                     has_other_tests ? ", or does not match the other options" : "");
}

void selection_report_ids(Task *task, const Selection *selection, Strings found)
{
    Strings missing = missing_ids(task->arena, selection, found);
    if (missing.count)
        report_note(task, TONE_WARNING, "skipped", "%s", str_join(task->arena, missing, "\n"));
    json_put_texts(&task->json, "missing_ids", missing);
}
