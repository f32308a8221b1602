#include "views/status_text.h"

#include "views/finding.h"
#include "views/print.h"
#include "views/recovery.h"
#include "views/tabs.h"

enum { TOP_ROWS = 10 };

static const View *const TABLES[] = {&VIEW_QUEUES, &VIEW_DLQS, &VIEW_DURABLES, &VIEW_STORES};

static void add_tally(Panel *verdict, const Review *review)
{
    Line tally = review_tally(verdict->arena, review);
    line_add(verdict->arena, &tally, STYLE_FAINT, "; see amqtop review");
    panel_add(verdict, "findings", tally);
}

void status_print_text(FILE *out, const Snapshot *snapshot)
{
    Printer printer = printer_on(out);
    Scene scene = {arena_new(), &VIEW_EVIDENCE, .snapshot = snapshot, .live = snapshot};
    Page evidence = view_page(&scene);
    if (snapshot->review)
        add_tally(&evidence.panels.items[0], snapshot->review);
    recovery_panels(&scene, &evidence);
    FOR_EACH (const Panel, panel, evidence.panels)
        print_panel(&printer, panel);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        scene.view = TABLES[i];
        print_table(&printer, &scene, TOP_ROWS);
    }
    arena_free(scene.arena);
}
