#include "tui/console/listing_thread.h"

#include <stdatomic.h>

#include "probes/base/shared.h"

/* A shared value only so that it keeps the context's values alive. */
struct ListingThread {
    ViewContext context;
    ListingOrder order;
    Wakeup done;
    pthread_t thread;
    Listing listing;
    atomic_bool is_done;
};

static void *run(void *argument)
{
    ListingThread *self = argument;
    listing_update(&self->listing, &self->context, self->order);
    self->is_done = true;
    wakeup_signal(self->done);
    return NULL;
}

ListingThread *listing_thread_start(const ViewContext *context, ListingOrder order, Wakeup done)
{
    ListingThread *self = SHARED_NEW(ListingThread);
    *self = (ListingThread){*context, order, .done = done};
    self->context.arena = shared_arena(self);
    self->context.search = arena_strdup(shared_arena(self), context->search);
    self->order.filter = arena_strdup(shared_arena(self), order.filter);
    shared_keep(self, context->snapshot);
    shared_keep(self, context->live);
    shared_keep(self, context->job_value);
    self->thread = thread_start(run, self);
    return self;
}

bool listing_thread_is_done(const ListingThread *thread)
{
    return thread->is_done;
}

Listing listing_thread_join(ListingThread *thread)
{
    pthread_join(thread->thread, NULL);
    Listing listing = thread->listing;
    shared_release(thread);
    return listing;
}
