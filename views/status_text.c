#include "views/status_text.h"

#include "views/print.h"
#include "views/tabs.h"

enum { TOP_ROWS = 10 };

static const View *const TABLES[] = {&VIEW_QUEUES, &VIEW_DLQS, &VIEW_DURABLES, &VIEW_STORES};

void status_print_text(FILE *out, const Snapshot *snapshot)
{
    Printer printer = printer_on(out);
    Scene scene = {arena_new(), &VIEW_EVIDENCE, .snapshot = snapshot, .live = snapshot};
    Page evidence = view_page(&scene);
    FOR_EACH (const Panel, panel, evidence.panels)
        print_panel(&printer, panel);
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        scene.view = TABLES[i];
        print_table(&printer, &scene, TOP_ROWS);
    }
    arena_free(scene.arena);
}
