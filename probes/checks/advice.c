/* An operator under pressure will run the command that amqtop advises, so amqtop must not advise a
 * command that a guard would refuse. The guards belong to the actions, which the checks may not
 * call. So the ACTIONS table here repeats what the guards require of the pair, and
 * tests/unit/test_advice.c verifies that the two agree. */
#include "probes/checks/advice.h"

#include <string.h>

#include "probes/base/str.h"
#include "probes/checks/roles/broker_facts.h"
#include "probes/checks/shared_directories.h"
#include "probes/model/names.h"

static const char COMMAND[] = "`amqtop ", PLACEHOLDER[] = "NAME";

typedef struct {
    const Snapshot *snapshot;
    const Observations *observed;
    Strings words;    /* after "amqtop": the action, and the rest with the placeholder */
    Strings operands; /* the values of the placeholder */
    bool after_stop;  /* earlier steps stop every broker */
} Command;

/* Returns why the command would be refused, as a clause that follows "because"; or NULL. */
typedef const char *Obstacle(const Command *command);

/* Returns NULL for NO_BROKER, and if the broker's host is unreachable. */
static const BrokerXml *xml_of(const Command *command, size_t broker)
{
    const ProcessTable *table =
        broker == NO_BROKER ? NULL : observed_table(&command->observed[broker]);
    return table && table->installation ? &table->installation->xml : NULL;
}

static const char *is_split_brain(const Command *command)
{
    return command->snapshot->verdict == VERDICT_SPLIT_BRAIN ? "both brokers are active" : NULL;
}

static const char *is_contested(const Command *command)
{
    if (is_split_brain(command))
        return is_split_brain(command);
    return command->snapshot->contested == YES ? "two brokers have written to the store" : NULL;
}

static const char *is_not_contested(const Command *command)
{
    const Snapshot *snapshot = command->snapshot;
    if (snapshot->verdict == VERDICT_SPLIT_BRAIN && snapshot->contested == NO)
        return "the brokers do not share a store";
    return snapshot_needs_containment(snapshot) ? NULL : "there is no split-brain left to contain";
}

static const char *lacks_one_active(const Command *command)
{
    const Snapshot *snapshot = command->snapshot;
    size_t active = snapshot_active(snapshot);
    if (snapshot->verdict == VERDICT_UNKNOWN && !snapshot->unproved)
        return "the pair's verdict is unknown";
    if (active == NO_BROKER || snapshot_peer_has_store(snapshot, active) ||
        snapshot->wants_resample)
        return "it needs one active broker, and no other with the store open";
    return snapshot->brokers[active].stats ? NULL : "the active broker's Jolokia does not answer";
}

static const char *lacks_peer(const Command *command)
{
    return command->snapshot->single ? "it needs two brokers, and `brokers` names one" : NULL;
}

static const char *has_unnamed_peer(const Command *command)
{
    return command->snapshot->peer_sign ? "another broker seems to use the store" : NULL;
}

static const char *is_not_healthy(const Command *command)
{
    return command->snapshot->verdict == VERDICT_HEALTHY ? NULL : "the pair is not healthy";
}

static const char *has_running_broker(const Command *command)
{
    bool all_down =
        snapshot_count_role(command->snapshot, ROLE_DOWN) == BROKER_COUNT(command->snapshot);
    return all_down || command->after_stop ? NULL : "a broker is not down";
}

static size_t count_reachable(const Command *command)
{
    size_t count = 0;
    for (size_t i = 0; i < BROKER_COUNT(command->snapshot); i++)
        count += xml_of(command, i) != NULL;
    return count;
}

static const char *lacks_ssh(const Command *command)
{
    return count_reachable(command) ? NULL : "no host is reachable";
}

static const char *lacks_a_host(const Command *command)
{
    return count_reachable(command) == BROKER_COUNT(command->snapshot) ? NULL
                                                                       : "a host is unreachable";
}

/* The same command resumes an interrupted procedure. An interrupted `stop` or `start` blocks
 * nothing. */
static const char *has_procedure(const Command *command)
{
    FOR_EACH (const ProcedureMarker, marker, command->snapshot->markers.procedures)
        if (marker->running ||
            !((str_equal(marker->name, command->words.items[0]) && !command->operands.count &&
               str_equal(marker->target, "") && !str_equal(marker->command, marker->rollback)) ||
              str_equal(marker->name, "stop") || str_equal(marker->name, "start")))
            return "a procedure is unfinished, which `amqtop status` shows";
    return NULL;
}

static const char *start_deletes_all(const Command *command)
{
    for (size_t i = 0; i < BROKER_COUNT(command->snapshot); i++)
        if (xml_of(command, i) && xml_of(command, i)->deletes_all == YES)
            return "a start would delete every message (deleteAllMessagesOnStartup)";
    return NULL;
}

static const char *would_not_wait(const Command *command)
{
    const Broker *brokers = command->snapshot->brokers;
    if (command->snapshot->single)
        return has_unnamed_peer(command);
    size_t index = strings_contain(command->operands, brokers[1].name);
    size_t peer = PEER_OF(command->snapshot, index);
    const BrokerXml *xml = xml_of(command, index), *peer_xml = xml_of(command, peer);
    bool peer_has_store = brokers[peer].has_store_open;
    if (brokers[index].role != ROLE_DOWN)
        return NULL;
    if (brokers[peer].lockless || (peer_has_store && xml && xml->locker == LOCKER_NONE))
        return "no lock would keep it from becoming active at the same time as the other broker";
    if (peer_has_store && brokers[peer].role == ROLE_HUNG)
        return "the other broker hangs with the store open, and may write again";
    if (peer_has_store && xml && xml->locking.fail_if_locked == YES)
        return "failIfLocked would make it fail instead of waiting";
    const StoreSample *own = command->observed[index].store, *peers = command->observed[peer].store;
    bool peer_sees_lock = (peers && peers->lock_exists == YES) ||
                          (peer_has_store && peer_xml && peer_xml->locker == LOCKER_FILE);
    if (peer_sees_lock && own && (own->directory_exists == NO || own->lock_exists == NO))
        return "its host does not see the other's lock file; mount the store there first";
    return NULL;
}

static const char *restart_is_unsafe(const Command *command)
{
    size_t active = snapshot_active(command->snapshot);
    const Catalog *catalog = command->snapshot->catalog;
    const Inventory *lists = catalog && active != NO_BROKER ? catalog->inventories[active] : NULL;
    for (size_t i = 0; i < BROKER_COUNT(command->snapshot); i++) {
        const BrokerXml *xml = xml_of(command, i);
        if (xml && (xml->error.kind || xml->unknown.count || xml->routing.unknown.count))
            return "an activemq.xml cannot be read, or has a setting that amqtop does not know";
        if (xml && broker_xml_xa_purge(xml) &&
            (!lists || !lists->has_transactions || lists->transactions.count))
            return "a start may end prepared XA transactions";
    }
    return start_deletes_all(command);
}

static const char *would_leave_jobs(const Command *command)
{
    size_t active = snapshot_active(command->snapshot);
    const BrokerXml *xml = xml_of(command, active);
    if (!xml || !xml->has_scheduler)
        return NULL;
    const BrokerXml *peer = xml_of(command, PEER_OF(command->snapshot, active));
    return peer && peer->has_scheduler && scheduler_is_shared(command->observed) == YES
               ? NULL
               : "scheduled jobs may be left behind in a store that only one broker has";
}

static const char *has_no_kahadb(const Command *command)
{
    for (size_t i = 0; i < BROKER_COUNT(command->snapshot); i++) {
        const BrokerXml *xml = xml_of(command, i);
        if (xml && (xml->adapter == ADAPTER_JDBC || xml->adapter == ADAPTER_MEMORY))
            return "the store is not a KahaDB";
    }
    return NULL;
}

static const char *has_unsafe_queue(const Command *command)
{
    FOR_EACH (const char *const, name, command->operands)
        if (!**name || destination_name_problem(*name))
            return "the broker would interpret this queue's name as another destination";
    FOR_EACH (const RotationMarker, marker, command->snapshot->markers.rotations)
        if (marker->queue && strings_contain(command->operands, marker->queue) &&
            !strings_contain(command->words, "--finish-rotation"))
            return "the queue's rotation is unfinished";
    return NULL;
}

static const char *has_paused_queue(const Command *command)
{
    size_t active = snapshot_active(command->snapshot);
    FOR_EACH (const char *const, name, command->operands) {
        const DestinationRow *row =
            catalog_destination(command->snapshot->catalog, active, DESTINATION_QUEUE, *name);
        if (row && row->destination->paused == YES)
            return "the queue is paused, until `amqtop resume NAME`";
    }
    return NULL;
}

/* The original destinations of the messages are unknown here, so any forwarding rule counts. */
static const char *cannot_send_back(const Command *command)
{
    const BrokerXml *xml = xml_of(command, snapshot_active(command->snapshot));
    if (strings_contain(command->words, "--finish-rotation"))
        return NULL;
    if (!xml || xml->error.kind || xml->routing.unknown.count)
        return "amqtop cannot tell whether the broker would copy what it sends";
    FOR_EACH (const ForwardingRule, rule, xml->routing.rules)
        if (rule->kind == DESTINATION_QUEUE)
            return "the broker forwards what is sent to some queues; choose an origin in the DLQs "
                   "view";
    return NULL;
}

/* Obstacles are tested in order. An action that is not listed has no guard on the pair's state. */
static const struct {
    const char *action;
    Obstacle *obstacles[8];
} ACTIONS[] = {
    {"purge", {is_contested, lacks_one_active, has_unsafe_queue}},
    {"retry",
     {is_contested, lacks_one_active, has_unsafe_queue, has_paused_queue, cannot_send_back}},
    {"move", {is_contested, lacks_one_active, has_unsafe_queue, has_paused_queue}},
    {"copy", {is_contested, lacks_one_active, has_unsafe_queue}},
    {"edit", {is_contested, lacks_one_active, has_unsafe_queue, has_paused_queue}},
    {"delete", {is_contested, lacks_one_active, has_unsafe_queue}},
    {"send", {is_contested, lacks_one_active}},
    {"unsubscribe", {is_contested, lacks_one_active, lacks_ssh, has_no_kahadb}},
    {"restore", {is_contested, lacks_one_active}},
    {"pause", {is_contested, lacks_one_active}},
    {"resume", {is_contested, lacks_one_active}},
    {"disconnect", {is_contested, lacks_one_active}},
    {"resolve", {is_contested, lacks_one_active}},
    {"canary", {is_contested, lacks_one_active}},
    {"stop", {lacks_ssh}},
    {"start", {is_contested, lacks_ssh, has_procedure, start_deletes_all, would_not_wait}},
    {"failover",
     {lacks_peer, is_contested, is_not_healthy, lacks_a_host, has_procedure, restart_is_unsafe,
      would_leave_jobs}},
    {"rebuild-index",
     {is_contested, has_unnamed_peer, lacks_a_host, has_no_kahadb, has_procedure,
      restart_is_unsafe}},
    {"repair",
     {is_split_brain, has_unnamed_peer, lacks_a_host, has_no_kahadb, has_procedure,
      restart_is_unsafe}},
    {"discard-store",
     {has_running_broker, has_unnamed_peer, lacks_a_host, has_no_kahadb, has_procedure,
      restart_is_unsafe}},
    {"contain", {lacks_peer, is_not_contested}},
};

/* The advice while it is being built. */
typedef struct {
    const AdviceContext *context;
    Strings operands;
    Buf text;
    Strings refused, not_allowed; /* actions */
    const char *obstacle;         /* of the first action that would be refused */
    size_t stops;                 /* the `stop` commands among the steps so far */
} Advice;

static Obstacle *const *obstacles_of(const char *action)
{
    for (size_t i = 0; i < COUNT_OF(ACTIONS); i++)
        if (str_equal(ACTIONS[i].action, action))
            return ACTIONS[i].obstacles;
    return NULL;
}

static const char *find_obstacle(const Advice *advice, Strings words)
{
    const AdviceContext *context = advice->context;
    Strings operands = strings_contain(words, PLACEHOLDER) ? advice->operands : (Strings){0};
    FOR_EACH (const char *const, operand, operands)
        if (**operand == '-')
            return "the name would be read as an option; use the console's menu of actions";
    Command command = {context->snapshot, context->observed, words, operands,
                       advice->stops >= BROKER_COUNT(context->snapshot)};
    const char *why = NULL;
    for (Obstacle *const *next = obstacles_of(words.items[0]); next && *next && !why; next++)
        why = (*next)(&command);
    return why;
}

/* Notes what stands in the way of a command. Returns false if a guard would refuse it. */
static bool check_command(Advice *advice, Strings words)
{
    Arena *arena = advice->context->arena;
    const char *action = words.items[0];
    const char *obstacle = find_obstacle(advice, words);
    if (obstacle) {
        advice->obstacle = advice->obstacle ? advice->obstacle : obstacle;
        if (str_equal(obstacle, advice->obstacle))
            strings_add_once(arena, &advice->refused, action);
        return false;
    }
    if (obstacles_of(action) && !strings_contain(advice->context->pair->allow, action))
        strings_add_once(arena, &advice->not_allowed, action);
    return true;
}

static const char *format_command(const Advice *advice, Strings words)
{
    Buf line = {0};
    buf_add_text(&line, "amqtop");
    FOR_EACH (const char *, word, words) {
        Strings values =
            str_equal(*word, PLACEHOLDER) ? advice->operands : (Strings){word, .count = 1};
        FOR_EACH (const char *, value, values) {
            buf_add_text(&line, " ");
            buf_add_readable_word(&line, *value);
        }
    }
    const char *selection = advice->context->pair->selection;
    buf_add_text(&line, selection ? selection : "");
    return buf_finish(&line, advice->context->arena);
}

/* Appends the sentence with its commands completed, unless one of them would be refused. */
static void add_sentence(Advice *advice, const char *text)
{
    Arena *arena = advice->context->arena;
    Buf sentence = {0};
    bool possible = true;
    for (const char *start; (start = strstr(text, COMMAND));) {
        const char *command = start + strlen(COMMAND);
        size_t length = strcspn(command, "`");
        Strings words = str_split(arena, arena_strndup(arena, command, length), " ");
        possible &= check_command(advice, words);
        buf_add(&sentence, text, (size_t)(start - text));
        buf_printf(&sentence, "`%s`", format_command(advice, words));
        text = command + length + (command[length] == '`');
    }
    if (possible)
        buf_printf(&advice->text, "%s%s%s", advice->text.length ? " " : "", buf_text(&sentence),
                   text);
    buf_free(&sentence);
}

static void add_refusal(Advice *advice)
{
    Arena *arena = advice->context->arena;
    if (advice->obstacle)
        add_sentence(advice,
                     arena_printf(arena, "For now amqtop would refuse %s, because %s.",
                                  str_join(arena, advice->refused, " and "), advice->obstacle));
}

static void add_allow_hint(Advice *advice, const char *separator)
{
    if (advice->not_allowed.count)
        buf_printf(&advice->text, "%sFirst add %s to this pair's \"allow\".", separator,
                   str_join(advice->context->arena, advice->not_allowed, " and "));
}

const char *advice_expand(const AdviceContext *context, const char *text, Strings operands)
{
    if (!text || !strstr(text, COMMAND))
        return text;
    /* Thousands of findings may have advice, so only the result goes into the caller's arena. */
    AdviceContext scratch = *context;
    scratch.arena = arena_new();
    Advice advice = {&scratch, .operands = operands};
    /* Lines after the first are an XML example, and are copied unchanged. */
    const char *end = text + strcspn(text, "\n");
    while (text < end) {
        const char *stop = strstr(text, ". ");
        stop = stop && stop < end ? stop + 1 : end;
        add_sentence(&advice, arena_strndup(scratch.arena, text, (size_t)(stop - text)));
        text = stop + (stop < end);
    }
    add_refusal(&advice);
    add_allow_hint(&advice, " ");
    buf_add_text(&advice.text, end);
    arena_free(scratch.arena);
    return buf_finish(&advice.text, context->arena);
}

const char *advice_list_steps(const AdviceContext *context, AdviceSteps steps)
{
    Advice advice = {.context = context};
    Strings lines = {0};
    FOR_EACH (AdviceStep, step, steps) {
        const char *line = step->text, *command = str_after(line, "amqtop ");
        if (command) {
            Strings words = str_split(context->arena, command, " ");
            advice.operands = (Strings){&step->operand, .count = step->operand != NULL};
            check_command(&advice, words);
            advice.stops += str_equal(words.items[0], "stop");
            line = format_command(&advice, words);
        }
        *ARRAY_PUSH(context->arena, lines) = line;
    }
    /* The refusal comes first, so that nobody stops the brokers for a step that cannot follow. */
    add_refusal(&advice);
    buf_printf(&advice.text, "%s%s", advice.obstacle ? "\n" : "",
               str_join(context->arena, lines, "\n"));
    add_allow_hint(&advice, "\n");
    return buf_finish(&advice.text, context->arena);
}
