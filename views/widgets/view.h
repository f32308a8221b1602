/* A view is a constant that says how to turn a Scene into a page. Its functions are pure: they
 * read the scene, and allocate in its arena. Sorting, filtering, marks, scrolling, layout and help
 * come from the descriptor. To add one, define it in a file of its own and list it in tabs.c. */
#ifndef AMQTOP_VIEWS_WIDGETS_VIEW_H
#define AMQTOP_VIEWS_WIDGETS_VIEW_H

#include <string.h>

#include "probes/watch/job.h"
#include "views/widgets/chart.h"
#include "views/widgets/panel.h"

typedef struct View View;

/* What a row stands for, whatever its place in the table. The strings are borrowed. */
typedef struct {
    const char *name;
    const char *qualifier; /* a second part of the name, or NULL */
    int kind;              /* tells apart things of one name, such as a queue and a topic */
    size_t broker;
} RowId;

typedef struct {
    Arena *arena;
    const View *view;
    const PairConfig *pair;   /* NULL where no action can be taken, as in a replay */
    const Snapshot *snapshot; /* for lists: it stands still while the console is paused */
    const Snapshot *live;     /* for roles and the verdict, which are never paused */
    const void *job_value;    /* the latest value of the view's job, or NULL */
    bool job_done;
    RowId subject;     /* the row that this view was opened from, if it was */
    bool toggled;      /* see View.toggle */
    int width, height; /* of the screen, for choosing how much to show */
} ViewContext;

/* One cell, before it is formatted. */
typedef struct {
    const char *text; /* shown instead of the figure, if set */
    double figure;    /* NAN while unknown */
    Style style;
    Chart chart; /* for COLUMN_SPARKLINE */
} Cell;

Cell cell_text(const char *text, Style style); /* NULL is unknown */
Cell cell_figure(double figure, Style style);  /* 0 is faint, whatever the style */
Cell cell_count(Number count);
Cell cell_growth(Trend trend); /* its mean */
Cell cell_level(Trend trend);  /* a sparkline of the figure that it follows */
Cell cell_none(void);          /* the column does not apply to this row */

typedef enum {
    COLUMN_FIGURE,    /* on the right; sorts largest first */
    COLUMN_NAME,      /* on the left; is filtered on; loses its middle if too long */
    COLUMN_TEXT,      /* the same, and loses its end */
    COLUMN_SPARKLINE, /* has no title, and is not sorted on */
} ColumnKind;

typedef struct {
    const char *title;
    ColumnKind kind;
    int width; /* a name or a text takes less if it can, and more if it needs to and there is room
                */
    int drop;  /* on a narrow screen the highest goes first; 0 stays */
    Cell (*value)(const ViewContext *context, const void *row);
    Formatter *format; /* of a figure */
    const char *help;
} Column;

/* Each points into the scene's source, its job's value or its arena. */
typedef ARRAY(const void *) TableRows;

/* What a view shows besides its rows. */
typedef struct {
    Line lead;           /* a sentence above everything */
    ARRAY(Panel) panels; /* side by side above the table; with no table, stacked and scrolled */
    Lines notes;         /* above the rows: why they are missing, old or only a sample */
    Line summary;        /* beside the table's title */
    const char *empty;   /* stands in for no rows; NULL if the list is not known to be empty */
} Page;

struct View {
    const char *name;
    const char *help;
    void (*page)(const ViewContext *context, Page *page); /* NULL if it has only rows */

    /* The table, if it has one. */
    const char *title; /* if it is not the view's name */
    const Column *columns;
    size_t column_count;
    size_t sort;     /* the column to begin with */
    bool per_broker; /* in a split-brain each broker has its own rows, so a column names it */
    TableRows (*rows)(const ViewContext *context);
    RowId (*row_id)(const void *row);
    void (*detail)(const ViewContext *context, const void *row, Panel *panel);

    /* The rest is optional. */

    /* The shared value that rows are made from, if not the catalog. They are made and sorted again
     * only when its address changes, or that of the job's value. */
    const void *(*source)(const Snapshot *snapshot);

    /* Started when the view opens and on a refresh; asked again for as long as `kind` is NULL. A
     * view without one sees the job of the view that it was opened from. */
    JobRequest (*job)(const ViewContext *context);

    Detail needs;       /* of each destination, for its columns */
    bool newest_first;  /* so a cursor on the first row stays there as rows come */
    const View *child;  /* what Enter opens on a row, instead of its details */
    const char *toggle; /* names the rows that are hidden until a key sets Scene.toggled */
};

/* Adds a row that does not exist in the snapshot, by copying the struct `row` into the arena. */
#define ROWS_ADD_COPY(arena, rows, row) \
    (*ARRAY_PUSH(arena, rows) = memcpy(arena_alloc(arena, 1, sizeof(row)), &(row), sizeof(row)))

#define VIEW_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

Page view_page(const ViewContext *context);
Panel view_detail(const ViewContext *context, const void *row);

void page_note(const ViewContext *context, Page *page, Style style, const char *text);

/* Notes why a list is missing, old or incomplete. `empty` is used only if the list is known. */
void page_list_state(const ViewContext *context, Page *page, const ListState *state,
                     const char *empty);

#endif
