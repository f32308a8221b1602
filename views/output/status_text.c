#include "views/output/status_text.h"

#include "views/output/print.h"
#include "views/screens/finding.h"
#include "views/screens/pairs.h"
#include "views/screens/recovery.h"
#include "views/screens/tabs.h"

enum { TOP_ROWS = 10 };

static const View *const TABLES[] = {&VIEW_QUEUES, &VIEW_DLQS, &VIEW_DURABLES, &VIEW_STORES};

void status_print_text(FILE *out, const Snapshot *snapshot)
{
    Printer printer = printer_for(out);
    ViewContext context = {arena_new(), &VIEW_EVIDENCE, .snapshot = snapshot, .live = snapshot};
    Page evidence = view_page(&context);
    if (snapshot->review) {
        Line summary = review_summary_line(context.arena, snapshot->review);
        line_add(context.arena, &summary, STYLE_FAINT, "; see amqtop review");
        panel_add(&evidence.panels.items[0], "findings", summary);
    }
    recovery_panels(&context, &evidence);
    FOR_EACH (const Panel, panel, evidence.panels)
        print_panel(&printer, panel);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        context.view = TABLES[i];
        context.job_value = context.view->job ? snapshot->oldest : NULL;
        print_table(&printer, &context, TOP_ROWS);
    }
    arena_free(context.arena);
}

void pairs_print_text(FILE *out, const Fleet *fleet)
{
    Printer printer = printer_for(out);
    const Snapshot *worst = fleet->pairs.items[0];
    ViewContext context = {arena_new(), &VIEW_PAIRS, .snapshot = worst, .live = worst,
                           .job_value = fleet};
    print_panel(&printer,
                &(Panel){context.arena, .title = pairs_summary_line(context.arena, fleet)});
    print_table(&printer, &context, SIZE_MAX);
    arena_free(context.arena);
}
