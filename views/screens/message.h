/* One message, as the console's details and `amqtop browse` show it. */
#ifndef AMQTOP_VIEWS_SCREENS_MESSAGE_H
#define AMQTOP_VIEWS_SCREENS_MESSAGE_H

#include "probes/model/message.h"
#include "views/widgets/panel.h"

/* Adds the body under a heading: JSON and XML indented, a map or a stream as a table, and bytes in
 * hex. Bytes that are text are also shown as text. */
void message_add_body(Panel *panel, const Message *message);

/* Adds the headers and the properties under a heading. */
void message_add_headers(Panel *panel, const Message *message);

/* The start of the body, for a table's cell; NULL if there is no body. */
const char *message_body_start(Arena *arena, const Message *message);

#endif
