/* How a finding is shown, both in the console and in a printed review. */
#ifndef AMQTOP_VIEWS_SCREENS_FINDING_H
#define AMQTOP_VIEWS_SCREENS_FINDING_H

#include "views/widgets/panel.h"

Style finding_style(const Finding *finding);

/* Returns the severity in capitals, or "muted". */
const char *finding_severity_label(Arena *arena, const Finding *finding);

/* Adds the finding's summary, its evidence, and its mute if it has one. */
void finding_add_facts(Panel *panel, const Finding *finding);

/* Adds the likely cause and the next step. */
void finding_add_advice(Panel *panel, const Finding *finding);

/* Returns a line such as "1 critical finding, 2 warnings, 3 info, 4 checks not run in full". */
Line review_summary_line(Arena *arena, const Review *review);

#endif
