#include "views/screens/tabs.h"

#include "views/screens/browse.h"
#include "views/screens/history.h"
#include "views/screens/scheduled.h"

const View *const TABS[] = {&VIEW_PAIR,     &VIEW_QUEUES,   &VIEW_DLQS,
                            &VIEW_DURABLES, &VIEW_STORES,   &VIEW_RECOVERY,
                            &VIEW_FINDINGS, &VIEW_TIMELINE, &VIEW_CLIENTS};
const size_t TAB_COUNT = COUNT_OF(TABS);

const char *tab_name(const View *view, const Snapshot *snapshot)
{
    return view == &VIEW_PAIR && snapshot && snapshot->single ? "Broker" : view->name;
}

const View *const DESTINATION_VIEWS[] = {
    &VIEW_CAUSES, &VIEW_MESSAGES, &VIEW_CLIENTS, &VIEW_HISTORY, NULL,
};

const View *const WAITING_VIEWS[] = {
    &VIEW_SCHEDULED,
    &VIEW_TRANSACTIONS,
    NULL,
};
