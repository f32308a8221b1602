/* Builds a listing on a thread of its own, so that keys are answered while a long table is listed
 * and sorted again. */
#ifndef AMQTOP_TUI_CONSOLE_LISTING_THREAD_H
#define AMQTOP_TUI_CONSOLE_LISTING_THREAD_H

#include "probes/base/wait.h"
#include "views/widgets/listing.h"

typedef struct ListingThread ListingThread;

/* Retains the context's shared values, and copies the filter. The context's subjects and `done` are
 * borrowed until the thread is joined. The thread signals `done` when it has finished. */
ListingThread *listing_thread_start(const ViewContext *context, ListingOrder order, Wakeup done);

bool listing_thread_is_done(const ListingThread *thread);

/* Frees the thread, and gives its listing to the caller. */
Listing listing_thread_join(ListingThread *thread);

#endif
