#include "actions/common/connector.h"

#include "probes/messages/transport.h"

static void free_login(void *login)
{
    broker_login_free(login);
}

/* The task keeps the login, so that a password command runs only once. */
static BrokerLogin *login_of(Task *task, size_t broker)
{
    const BrokerConfig *config = &task->pair->brokers[broker];
    if (task->links[broker].login && config->shares_login)
        return task->links[broker].login;
    if (!task->logins)
        task->logins = arena_alloc(task->arena, PAIR_SIZE, sizeof(BrokerLogin *));
    BrokerLogin **logins = task->logins;
    if (!logins[broker])
        logins[broker] =
            task_defer(task, free_login, broker_login_new(&config->broker_login, (Asker){0}));
    return logins[broker];
}

static void show_progress(void *task, Number done, Number total, const char *unit)
{
    step_progress(task, done, total, unit);
}

PairAccess connector_access(Task *task)
{
    return (PairAccess){
        task->pair,    task->links, task->now.snapshot, task->now.observed, task->cancel,
        show_progress, task};
}

bool connector_find(Task *task, size_t broker, OpenWireTarget *target)
{
    PairAccess access = connector_access(task);
    return transport_find(task->arena, &access, broker, login_of(task, broker), target,
                          &task->error);
}

static void free_connection(void *client)
{
    openwire_free(client);
}

OpenWire *connector_open_as(Task *task, size_t broker, const char *client_id)
{
    OpenWireTarget target;
    if (!connector_find(task, broker, &target))
        return NULL;
    target.client_id = client_id;
    OpenWire *client =
        openwire_connect(&target, task_timeout(task, TRANSPORT_LOGIN_LIMIT), &task->error);
    if (client)
        return task_defer(task, free_connection, client);
    (void)error_wrap(&task->error, "%s at %s", task_broker_name(task, broker), task->error.text);
    return NULL;
}

OpenWire *connector_open(Task *task, size_t broker)
{
    return connector_open_as(task, broker, NULL);
}

static bool accepts_login(Task *task)
{
    size_t active = active_broker(&task->now);
    OpenWire *client = active == NO_BROKER ? NULL : connector_open(task, active);
    if (client)
        openwire_close(client);
    return client || active == NO_BROKER;
}

const Guard GUARD_TRANSPORT = {"transport", GUARD_ABILITY, accepts_login, false};
