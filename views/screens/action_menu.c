#include "views/screens/action_menu.h"

#include <assert.h>

#include "probes/base/str.h"

typedef ARRAY(Target) Targets;

static const struct {
    const char *noun;
    const char *hint;   /* where to find such a row; NULL if the action can do without one */
    const char *likely; /* the usual action on such a row */
} KINDS[OPERAND_KINDS] = {
    [OPERAND_QUEUE] = {"queue", "choose a queue in Queues or DLQs", "purge"},
    [OPERAND_DLQ] = {"DLQ", "choose a DLQ, one of its causes, or its messages", "retry"},
    [OPERAND_SUBSCRIPTION] = {"subscription", "choose a subscription in Durables", "unsubscribe"},
    [OPERAND_STORE] = {"store", NULL, NULL},
    [OPERAND_CLIENT] = {"client", "choose a client in Clients", "disconnect"},
    [OPERAND_TRANSACTION] = {"transaction", "press s, and choose a prepared transaction", NULL},
};

/* Which actions take which rows */

static bool needs_message(const Action *action)
{
    const ActionOption *id = action_option(action, "--id");
    return id && id->required;
}

static bool takes(const Action *action, const Target *target)
{
    bool as_queue = action->operand == OPERAND_QUEUE && target->kind == OPERAND_DLQ;
    if (target->kind == OPERAND_NONE || (action->operand != target->kind && !as_queue))
        return false;
    if (target->message_id)
        return action_option(action, "--id");
    return !needs_message(action) && (!target->origin || action_option(action, "--origin"));
}

static const char *noun_of(const Target *target)
{
    return target->message_id ? "message" : target->origin ? "cause" : KINDS[target->kind].noun;
}

/* A second cause would also match its origin with the first one's cause. */
static bool takes_several(const Action *action, const Target *target)
{
    return target->message_id ? action_option(action, "--id")->repeats
                              : action->many_operands && !target->origin;
}

static const char *why_not_on(Arena *arena, const Action *action, Targets targets)
{
    FOR_EACH (const Target, target, targets) {
        if (!takes(action, target))
            return arena_printf(arena, "%s does not apply to all of the selected rows",
                                action->name);
        if (targets.count > 1 && !takes_several(action, target))
            return arena_printf(arena, "%s takes one %s at a time; Esc clears the selection",
                                action->name, noun_of(target));
        const char *reason = action->why_not_on ? action->why_not_on(target) : NULL;
        if (reason)
            return reason;
    }
    return NULL;
}

static const char *name_of(Arena *arena, const Target *target)
{
    return arena_strdup(
        arena, target->title ? target->title
                             : operand_name(arena, &(Operand){target->name, target->qualifier}));
}

/* Completes an item's title, as in "purge orders", "retry this cause" or "move 3 messages". */
static const char *object_of(Arena *arena, Targets targets, const Target *first)
{
    if (targets.count > 1)
        return format_plural(arena, (Number)targets.count, noun_of(first));
    return first->message_id || first->origin ? arena_printf(arena, "this %s", noun_of(first))
                                              : name_of(arena, first);
}

static const char *rows_heading(Arena *arena, Targets targets)
{
    const Target *first = targets.items;
    if (!targets.count || first->kind == OPERAND_NONE)
        return "The selected rows";
    const char *which = targets.count > 1
                            ? arena_printf(arena, "The %zu selected rows", targets.count)
                            : arena_printf(arena, "The %s", noun_of(first));
    if (first->message_id || first->origin)
        return arena_printf(arena, "%s in %s", which, name_of(arena, first));
    return targets.count > 1 ? which : arena_printf(arena, "%s %s", which, name_of(arena, first));
}

/* The items */

static void add_item(const ViewContext *context, ActionMenu *menu, MenuItem item)
{
    const Action *action = item.request.action;
    if (action->needs_peer && context->pair->single)
        return;
    const char *forbidden =
        action->read_only ? NULL
                          : action_why_not_allowed(context->arena, context->pair, action->name);
    item.why_not = forbidden ? forbidden : item.why_not;
    item.help = item.help ? item.help : action->help;
    *ARRAY_PUSH(context->arena, menu->items) = item;
}

/* Adds the item once, or once for each of the action's variants. */
static void add_variants(const ViewContext *context, ActionMenu *menu, MenuItem item)
{
    Arena *arena = context->arena;
    size_t before = menu->items.count;
    for (const ActionOption *option = item.request.action->options; option && option->name;
         option++) {
        if (!option->is_variant)
            continue;
        MenuItem variant = item;
        variant.request = request_copy(arena, &item.request);
        request_add_option(arena, &variant.request, option->name, "");
        variant.title = arena_printf(arena, "%s %s%s", item.request.action->name, option->name,
                                     str_after(item.title, item.request.action->name));
        variant.help = option->help;
        add_item(context, menu, variant);
    }
    if (menu->items.count == before)
        add_item(context, menu, item);
}

static void add_for_rows(const ViewContext *context, ActionMenu *menu, Targets targets,
                         const Action *action)
{
    Arena *arena = context->arena;
    Request request = {.action = action};
    const Target *first = NULL;
    FOR_EACH (const Target, target, targets) {
        if (!takes(action, target))
            continue;
        first = first ? first : target;
        request_add_operand(arena, &request, (Operand){target->name, target->qualifier});
        if (target->message_id)
            request_add_option(arena, &request, "--id", target->message_id);
        if (target->origin && !target->message_id) {
            request_add_option(arena, &request, "--origin", target->origin);
            request_add_option(arena, &request, "--cause", target->cause);
        }
    }
    if (!first)
        return;
    request.operand_title = arena_strdup(arena, first->title);
    const char *title =
        arena_printf(arena, "%s %s", action->name, object_of(arena, targets, first));
    add_variants(
        context, menu,
        (MenuItem){MENU_ROWS, request, title, .why_not = why_not_on(arena, action, targets)});
}

static void add_for_pair(const ViewContext *context, ActionMenu *menu, const Action *action)
{
    MenuItem item = {MENU_PAIR, {.action = action}, .title = action->name};
    if (KINDS[action->operand].hint)
        return;
    if (action->operand != OPERAND_BROKER)
        add_variants(context, menu, item);
    for (size_t i = 0; action->operand == OPERAND_BROKER && i < BROKER_COUNT(context->pair); i++) {
        const char *broker = context->pair->brokers[i].name;
        item.request = (Request){.action = action};
        request_add_operand(context->arena, &item.request, (Operand){broker, NULL});
        item.title = arena_printf(context->arena, "%s %s", action->name, broker);
        add_variants(context, menu, item);
    }
}

static void add_if_missing(const ViewContext *context, ActionMenu *menu, const Action *action)
{
    FOR_EACH (const MenuItem, item, menu->items)
        if (item->request.action == action)
            return;
    const char *hint = needs_message(action)
                           ? arena_printf(context->arena, "open a %s, and choose a message",
                                          KINDS[action->operand].noun)
                           : KINDS[action->operand].hint;
    add_item(context, menu,
             (MenuItem){MENU_ELSEWHERE, {.action = action}, action->name, .why_not = hint});
}

/* The likely item */

/* The action that the state of the pair calls for, whatever the row; or NULL. */
static const char *urgent_action(const Snapshot *live)
{
    if (snapshot_needs_containment(live))
        return "contain";
    FOR_EACH (const ProcedureMarker, marker, live->markers.procedures)
        if (!marker->running)
            return marker->name;
    return live->contested == YES ? "repair" : NULL;
}

static bool is_for_running_broker(const Snapshot *live, const Request *request)
{
    for (size_t i = 0; request->action->operand == OPERAND_BROKER && i < BROKER_COUNT(live); i++)
        if (str_equal(live->brokers[i].name, request->operands.items->name))
            return live->brokers[i].role != ROLE_DOWN;
    return false;
}

static const MenuItem *find_item(const ActionMenu *menu, const Snapshot *live, const char *name)
{
    FOR_EACH (const MenuItem, item, menu->items)
        if (item->section != MENU_ELSEWHERE && str_equal(item->request.action->name, name) &&
            !is_for_running_broker(live, &item->request))
            return item;
    return NULL;
}

/* The menu opens on the right action even if it is disabled, because the reason is then what the
 * operator needs to read. */
static size_t find_likely(const ActionMenu *menu, const Snapshot *live, Targets targets,
                          bool marked)
{
    const Target *first = targets.count ? targets.items : &(Target){0};
    const char *wanted[] = {marked ? NULL : urgent_action(live),
                            marked ? NULL : first->likely,
                            first->paused == YES && !first->message_id ? "resume" : NULL,
                            first->kind == OPERAND_NONE ? "start" : NULL,
                            KINDS[first->kind].likely,
                            first->kind == OPERAND_NONE ? "canary" : NULL};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        const MenuItem *item = find_item(menu, live, wanted[i]);
        if (item)
            return (size_t)(item - menu->items.items);
    }
    return 0;
}

ActionMenu action_menu_build(const ViewContext *context, MenuRows rows)
{
    assert(context->pair);
    Arena *arena = context->arena;
    Targets targets = {0};
    FOR_EACH (const RowId, row, rows.rows)
        *ARRAY_PUSH(arena, targets) =
            context->view->target ? context->view->target(context, *row) : (Target){0};
    ActionMenu menu = {
        .headings = {rows_heading(arena, targets),
                     arena_printf(arena, "The %s %s", context->pair->single ? "broker" : "pair",
                                  context->pair->name),
                     "For other rows"}};
    for (const Action *const *action = ACTIONS; *action; action++)
        add_for_rows(context, &menu, targets, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_for_pair(context, &menu, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_if_missing(context, &menu, *action);
    menu.likely = find_likely(&menu, context->live, targets, rows.marked);
    return menu;
}
