/* A repair's report in Markdown, for people to read. */
#ifndef AMQTOP_ACTIONS_REPAIR_MARKDOWN_H
#define AMQTOP_ACTIONS_REPAIR_MARKDOWN_H

#include "actions/repair/report.h"

/* The caller frees the result. */
Buf repair_report_markdown(const RepairReport *report);

#endif
