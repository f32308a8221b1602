#include "views/offers.h"

#include "actions/engine/engine.h"
#include "probes/base/format.h"
#include "views/browse.h"
#include "views/tabs.h"

/* Adds a row to the request, or gives false if it is not of the kind. */
typedef bool Aim(const Scene *scene, Identity row, Request *request);

static bool is_among_backlogs(const Scene *scene)
{
    return scene->view == &VIEW_PAIR || scene->view == &VIEW_QUEUES || scene->view == &VIEW_DLQS ||
           scene->view == &VIEW_DURABLES;
}

static bool aim_at_queue(const Scene *scene, Identity row, Request *request)
{
    if (!is_among_backlogs(scene) || row.qualifier || row.kind != DESTINATION_QUEUE)
        return false;
    request_add_operand(scene->arena, request, (Operand){row.name, NULL});
    return true;
}

static bool aim_at_dead_letters(const Scene *scene, Identity row, Request *request)
{
    if (scene->view == &VIEW_MESSAGES) {
        request_add_option(scene->arena, request, "--id", row.name);
        return true;
    }
    if (scene->view == &VIEW_CAUSES) {
        if (request->options.count) /* two causes with two origins would be four groups */
            return false;
        request_add_option(scene->arena, request, "--origin", row.name);
        request_add_option(scene->arena, request, "--cause", row.qualifier);
        return true;
    }
    const DestinationRow *queue =
        catalog_destination(scene->snapshot->catalog, row.broker, DESTINATION_QUEUE, row.name);
    return queue && queue->dlq && aim_at_queue(scene, row, request);
}

static bool aim_at_subscription(const Scene *scene, Identity row, Request *request)
{
    if (!is_among_backlogs(scene) || !row.qualifier)
        return false;
    request_add_operand(scene->arena, request, (Operand){row.name, row.qualifier});
    return true;
}

static bool aim_at_store(const Scene *scene, Identity row, Request *request)
{
    if (scene->view != &VIEW_STORES)
        return false;
    request_add_operand(scene->arena, request, (Operand){row.qualifier, NULL});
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

static const char *title_of(const Scene *scene, const Request *request, size_t rows)
{
    Arena *arena = scene->arena;
    const Action *action = request->action;
    const char *object = NULL;
    if (request->operands.count > 1)
        object = format_plural(arena, (Number)rows, AIMS[action->operand].noun);
    else if (request->options.count)
        object = scene->view == &VIEW_CAUSES ? "this cause"
                                             : format_plural(arena, (Number)rows, "message");
    else if (request->operands.count)
        object = operand_name(arena, request->operands.items);
    return object ? arena_printf(arena, "%s %s", action->name, object) : action->name;
}

static Offer offer_of(const Scene *scene, Request request, size_t rows)
{
    const Action *action = request.action;
    return (Offer){
        request, title_of(scene, &request, rows),
        action->read_only ? NULL : action_why_not_allowed(scene->arena, scene->pair, action->name),
        rows > 0};
}

static bool aim_at_all(const Scene *scene, Chosen chosen, Request *request)
{
    Aim *aim = AIMS[request->action->operand].aim;
    if (!aim || !chosen.rows.count)
        return false;
    FOR_EACH (const Identity, row, chosen.rows)
        if (!aim(scene, *row, request))
            return false;
    if (chosen.dlq)
        request_add_operand(scene->arena, request, (Operand){chosen.dlq, NULL});
    return true;
}

static void add_aimed(const Scene *scene, Offers *offers, Chosen chosen, const Action *action)
{
    Request request = {.action = action};
    if (!aim_at_all(scene, chosen, &request))
        return;
    Offer offer = offer_of(scene, request, chosen.rows.count);
    if (!offer.why_not && request.operands.count > 1 && !action->many_operands)
        offer.why_not = arena_printf(scene->arena, "%s takes one %s at a time; clear the marks",
                                     action->name, AIMS[action->operand].noun);
    *ARRAY_PUSH(scene->arena, *offers) = offer;
}

static void add_unaimed(const Scene *scene, Offers *offers, const Action *action)
{
    size_t count = action->operand == OPERAND_BROKER ? PAIR_SIZE : 1;
    for (size_t i = 0; i < count && !AIMS[action->operand].hint; i++) {
        Request request = {.action = action};
        if (action->operand == OPERAND_BROKER)
            request_add_operand(scene->arena, &request,
                                (Operand){scene->pair->brokers[i].name, NULL});
        *ARRAY_PUSH(scene->arena, *offers) = offer_of(scene, request, 0);
    }
}

static void add_aimless(const Scene *scene, Offers *offers, const Action *action)
{
    FOR_EACH (const Offer, offer, *offers)
        if (offer->request.action == action)
            return;
    Offer offer = offer_of(scene, (Request){.action = action}, 0);
    offer.why_not = offer.why_not ? offer.why_not : AIMS[action->operand].hint;
    *ARRAY_PUSH(scene->arena, *offers) = offer;
}

Offers offers_for(const Scene *scene, Chosen chosen)
{
    Offers offers = {0};
    for (const Action *const *action = ACTIONS; *action; action++)
        add_aimed(scene, &offers, chosen, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_unaimed(scene, &offers, *action);
    for (const Action *const *action = ACTIONS; *action; action++)
        add_aimless(scene, &offers, *action);
    return offers;
}
