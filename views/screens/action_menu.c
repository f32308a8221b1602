#include "views/screens/action_menu.h"

#include "actions/engine/engine.h"
#include "probes/base/format.h"
#include "views/screens/browse.h"
#include "views/screens/tabs.h"

/* Adds a row to the request, or gives false if it is not of the kind. */
typedef bool Aim(const ViewContext *context, RowId row, Request *request);

static bool is_among_backlogs(const ViewContext *context)
{
    return context->view == &VIEW_PAIR || context->view == &VIEW_QUEUES ||
           context->view == &VIEW_DLQS || context->view == &VIEW_DURABLES;
}

static bool aim_at_queue(const ViewContext *context, RowId row, Request *request)
{
    if (!is_among_backlogs(context) || row.qualifier || row.kind != DESTINATION_QUEUE)
        return false;
    request_add_operand(context->arena, request, (Operand){row.name, NULL});
    return true;
}

static bool aim_at_dead_letters(const ViewContext *context, RowId row, Request *request)
{
    if (context->view == &VIEW_MESSAGES) {
        request_add_option(context->arena, request, "--id", row.name);
        return true;
    }
    if (context->view == &VIEW_CAUSES) {
        if (request->options.count) /* two causes with two origins would be four groups */
            return false;
        request_add_option(context->arena, request, "--origin", row.name);
        request_add_option(context->arena, request, "--cause", row.qualifier);
        return true;
    }
    const DestinationRow *queue =
        catalog_destination(context->snapshot->catalog, row.broker, DESTINATION_QUEUE, row.name);
    return queue && queue->dlq && aim_at_queue(context, row, request);
}

static bool aim_at_subscription(const ViewContext *context, RowId row, Request *request)
{
    if (!is_among_backlogs(context) || !row.qualifier)
        return false;
    request_add_operand(context->arena, request, (Operand){row.name, row.qualifier});
    return true;
}

static bool aim_at_store(const ViewContext *context, RowId row, Request *request)
{
    if (context->view != &VIEW_STORES)
        return false;
    request_add_operand(context->arena, request, (Operand){row.qualifier, NULL});
    return true;
}

static const struct {
    Aim *aim;
    const char *noun; /* of its operands */
    const char *hint; /* for when no row fits; NULL if it then does without */
} AIMS[OPERAND_KINDS] = {
    [OPERAND_QUEUE] = {aim_at_queue, "queue", "choose a queue in Queues or DLQs"},
    [OPERAND_DLQ] = {aim_at_dead_letters, "DLQ", "choose a DLQ, one of its causes, or messages"},
    [OPERAND_SUBSCRIPTION] = {aim_at_subscription, "subscription", "choose one in Durables"},
    [OPERAND_STORE] = {aim_at_store, "store", NULL},
};

static const char *title_of(const ViewContext *context, const Request *request, size_t rows)
{
    Arena *arena = context->arena;
    const Action *action = request->action;
    const char *object = NULL;
    if (request->operands.count > 1)
        object = format_plural(arena, (Number)rows, AIMS[action->operand].noun);
    else if (request->options.count)
        object = context->view == &VIEW_CAUSES ? "this cause"
                                               : format_plural(arena, (Number)rows, "message");
    else if (request->operands.count)
        object = operand_name(arena, request->operands.items);
    return object ? arena_printf(arena, "%s %s", action->name, object) : action->name;
}

static MenuItem offer_of(const ViewContext *context, Request request, size_t rows)
{
    const Action *action = request.action;
    return (MenuItem){request, title_of(context, &request, rows),
                      action->read_only
                          ? NULL
                          : action_why_not_allowed(context->arena, context->pair, action->name),
                      rows > 0};
}

static bool aim_at_all(const ViewContext *context, MenuTargets chosen, Request *request)
{
    Aim *aim = AIMS[request->action->operand].aim;
    if (!aim || !chosen.rows.count)
        return false;
    FOR_EACH (const RowId, row, chosen.rows)
        if (!aim(context, *row, request))
            return false;
    if (chosen.dlq)
        request_add_operand(context->arena, request, (Operand){chosen.dlq, NULL});
    return true;
}

static void add_aimed(const ViewContext *context, ActionMenu *offers, MenuTargets chosen,
                      const Action *action)
{
    Request request = {.action = action};
    if (!aim_at_all(context, chosen, &request))
        return;
    MenuItem offer = offer_of(context, request, chosen.rows.count);
    if (!offer.why_not && request.operands.count > 1 && !action->many_operands)
        offer.why_not = arena_printf(context->arena, "%s takes one %s at a time; clear the marks",
                                     action->name, AIMS[action->operand].noun);
    *ARRAY_PUSH(context->arena, *offers) = offer;
}

static void add_unaimed(const ViewContext *context, ActionMenu *offers, const Action *action)
{
    size_t count = action->operand == OPERAND_BROKER ? PAIR_SIZE : 1;
    for (size_t i = 0; i < count && !AIMS[action->operand].hint; i++) {
        Request request = {.action = action};
        if (action->operand == OPERAND_BROKER)
            request_add_operand(context->arena, &request,
                                (Operand){context->pair->brokers[i].name, NULL});
        *ARRAY_PUSH(context->arena, *offers) = offer_of(context, request, 0);
    }
}

static void add_aimless(const ViewContext *context, ActionMenu *offers, const Action *action)
{
    FOR_EACH (const MenuItem, offer, *offers)
        if (offer->request.action == action)
            return;
    MenuItem offer = offer_of(context, (Request){.action = action}, 0);
    offer.why_not = offer.why_not ? offer.why_not : AIMS[action->operand].hint;
    *ARRAY_PUSH(context->arena, *offers) = offer;
}

ActionMenu action_menu_build(const ViewContext *context, MenuTargets chosen)
{
    ActionMenu offers = {0};
    for (const Action *const *action = ACTIONS; *action; action++)
        add_aimed(context, &offers, chosen, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_unaimed(context, &offers, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_aimless(context, &offers, *action);
    return offers;
}
