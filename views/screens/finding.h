/* How findings are worded, on the screen and in a report. */
#ifndef AMQTOP_VIEWS_SCREENS_FINDING_H
#define AMQTOP_VIEWS_SCREENS_FINDING_H

#include "views/widgets/panel.h"

Style finding_style(const Finding *finding);

/* "WARNING", or "muted". */
const char *finding_severity_label(Arena *arena, const Finding *finding);

/* The summary, with its evidence and any mute. */
void finding_add_facts(Panel *panel, const Finding *finding);

/* The likely cause and the next step. */
void finding_add_advice(Panel *panel, const Finding *finding);

/* "1 critical, 2 warnings, 3 notes; 4 of 44 checks did not run in full". */
Line review_summary_line(Arena *arena, const Review *review);

#endif
