/* The views of a queue's or a durable subscription's messages. Their job value is a MessagePage. */
#ifndef AMQTOP_VIEWS_SCREENS_BROWSE_H
#define AMQTOP_VIEWS_SCREENS_BROWSE_H

#include "probes/model/message_page.h"
#include "views/widgets/view.h"

/* VIEW_CAUSES groups a DLQ's messages, and its child lists one group. */
extern const View VIEW_CAUSES, VIEW_MESSAGES;

/* Adds a note that says what is being done, how far it has come, and that Esc cancels it. */
void browse_note_progress(const ViewContext *context, Page *page, const char *activity,
                          ReadProgress progress);

#endif
