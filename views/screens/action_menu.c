#include "views/screens/action_menu.h"

#include <assert.h>

#include "actions/engine/engine.h"
#include "views/screens/tabs.h"

/* Adds a row to the request. Returns false if the action cannot apply to that kind of row. */
typedef bool AddTarget(const ViewContext *context, RowId row, Request *request);

static bool lists_destinations(const ViewContext *context)
{
    return context->view == &VIEW_PAIR || context->view == &VIEW_QUEUES ||
           context->view == &VIEW_DLQS || context->view == &VIEW_DURABLES;
}

static bool target_queue(const ViewContext *context, RowId row, Request *request)
{
    if (!lists_destinations(context) || row.qualifier || row.kind != DESTINATION_QUEUE)
        return false;
    request_add_operand(context->arena, request, (Operand){row.name, NULL});
    return true;
}

static bool target_dead_letters(const ViewContext *context, RowId row, Request *request)
{
    if (context->view == &VIEW_MESSAGES) {
        request_add_option(context->arena, request, "--id", row.name);
        return true;
    }
    if (context->view == &VIEW_CAUSES) {
        /* a second group would also match its origin with the first group's cause */
        if (request->options.count)
            return false;
        request_add_option(context->arena, request, "--origin", row.name);
        request_add_option(context->arena, request, "--cause", row.qualifier);
        return true;
    }
    const DestinationRow *queue =
        catalog_destination(context->snapshot->catalog, row.broker, DESTINATION_QUEUE, row.name);
    return queue && queue->dlq && target_queue(context, row, request);
}

static bool target_subscription(const ViewContext *context, RowId row, Request *request)
{
    if (!lists_destinations(context) || !row.qualifier)
        return false;
    request_add_operand(context->arena, request, (Operand){row.name, row.qualifier});
    return true;
}

static bool target_store(const ViewContext *context, RowId row, Request *request)
{
    if (context->view != &VIEW_STORES)
        return false;
    request_add_operand(context->arena, request, (Operand){row.qualifier, NULL});
    return true;
}

static const struct {
    AddTarget *add;
    const char *noun; /* what the action's operands are called */
    const char *hint; /* shown if no selected row is suitable; NULL if the action needs no row */
} TARGET_KINDS[OPERAND_KINDS] = {
    [OPERAND_QUEUE] = {target_queue, "queue", "choose a queue in Queues or DLQs"},
    [OPERAND_DLQ] = {target_dead_letters, "DLQ", "choose a DLQ, one of its causes, or messages"},
    [OPERAND_SUBSCRIPTION] = {target_subscription, "subscription",
                              "choose a subscription in Durables"},
    [OPERAND_STORE] = {target_store, "store", NULL},
};

static const char *title_of(const ViewContext *context, const Request *request, size_t rows)
{
    Arena *arena = context->arena;
    const Action *action = request->action;
    const char *object = NULL;
    if (request->operands.count > 1)
        object = format_plural(arena, (Number)rows, TARGET_KINDS[action->operand].noun);
    else if (request->options.count)
        object = context->view == &VIEW_CAUSES ? "this cause"
                                               : format_plural(arena, (Number)rows, "message");
    else if (request->operands.count)
        object = operand_name(arena, request->operands.items);
    return object ? arena_printf(arena, "%s %s", action->name, object) : action->name;
}

static MenuItem make_item(const ViewContext *context, Request request, size_t rows)
{
    const Action *action = request.action;
    const char *why_not = action->read_only
                              ? NULL
                              : action_why_not_allowed(context->arena, context->pair, action->name);
    return (MenuItem){request, title_of(context, &request, rows), why_not, rows > 0};
}

static void add_row_action(const ViewContext *context, ActionMenu *menu, MenuTargets targets,
                           const Action *action)
{
    Request request = {.action = action};
    AddTarget *add = TARGET_KINDS[action->operand].add;
    if (!add || !targets.rows.count)
        return;
    FOR_EACH (const RowId, row, targets.rows)
        if (!add(context, *row, &request))
            return;
    if (targets.dlq)
        request_add_operand(context->arena, &request, (Operand){targets.dlq, NULL});
    MenuItem item = make_item(context, request, targets.rows.count);
    if (!item.why_not && request.operands.count > 1 && !action->many_operands)
        item.why_not =
            arena_printf(context->arena, "%s takes one %s at a time; clear the selection",
                         action->name, TARGET_KINDS[action->operand].noun);
    *ARRAY_PUSH(context->arena, *menu) = item;
}

static void add_pair_action(const ViewContext *context, ActionMenu *menu, const Action *action)
{
    size_t count = action->operand == OPERAND_BROKER ? PAIR_SIZE : 1;
    for (size_t i = 0; i < count && !TARGET_KINDS[action->operand].hint; i++) {
        Request request = {.action = action};
        if (action->operand == OPERAND_BROKER)
            request_add_operand(context->arena, &request,
                                (Operand){context->pair->brokers[i].name, NULL});
        *ARRAY_PUSH(context->arena, *menu) = make_item(context, request, 0);
    }
}

static void add_disabled_action(const ViewContext *context, ActionMenu *menu, const Action *action)
{
    FOR_EACH (const MenuItem, item, *menu)
        if (item->request.action == action)
            return;
    MenuItem item = make_item(context, (Request){.action = action}, 0);
    item.why_not = item.why_not ? item.why_not : TARGET_KINDS[action->operand].hint;
    *ARRAY_PUSH(context->arena, *menu) = item;
}

ActionMenu action_menu_build(const ViewContext *context, MenuTargets targets)
{
    assert(context->pair);
    ActionMenu menu = {0};
    for (const Action *const *action = ACTIONS; *action; action++)
        add_row_action(context, &menu, targets, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_pair_action(context, &menu, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_disabled_action(context, &menu, *action);
    return menu;
}
