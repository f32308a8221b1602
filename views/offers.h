/* The menu of actions: what each would be aimed at from where the operator is, or why it is off. */
#ifndef AMQTOP_VIEWS_OFFERS_H
#define AMQTOP_VIEWS_OFFERS_H

#include "actions/engine/request.h"
#include "views/view.h"

typedef struct {
    Request request;
    const char *title;   /* "purge orders" */
    const char *why_not; /* and how to enable it; NULL if it can be chosen */
    bool on_rows;        /* it is aimed at the chosen rows, not at the pair */
} Offer;

typedef ARRAY(Offer) Offers;

/* The marked rows, or else the one under the cursor. */
typedef struct {
    ARRAY(Identity) rows;
    const char *dlq; /* whose messages the scene's view lists, or NULL */
} Chosen;

/* Those aimed at the rows first, and those that lack a row last. They borrow only the scene's
 * arena. The scene has a pair. */
Offers offers_for(const Scene *scene, Chosen chosen);

#endif
