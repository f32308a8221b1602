#include "views/tabs.h"

const View *const TABS[] = {&VIEW_PAIR, &VIEW_QUEUES, &VIEW_DLQS, &VIEW_DURABLES, &VIEW_STORES};
const size_t TAB_COUNT = COUNT_OF(TABS);
