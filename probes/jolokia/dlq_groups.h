#include "probes/messages/dlq_groups.h"
