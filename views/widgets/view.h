/* The building blocks of every screen and printed report. This directory knows nothing of curses or
 * of particular screens.
 *
 * A View is a constant that describes one screen: its columns, and the functions that turn a
 * ViewContext into rows and a Page. Those functions are pure. They read the context and allocate in
 * its arena, so the same view serves the live console, a replay and plain text output:
 *
 *   snapshot --View.rows--> Listing (filtered, sorted) --> Table (columns that fit) --> Lines
 *            --View.page--> Page (panels and notes) -----------------------------------> Lines
 *
 * Sorting, filtering, selection, scrolling, layout and help all follow from the View. To add a
 * view, define it in a file in views/screens and list it in tabs.c. */
#ifndef AMQTOP_VIEWS_WIDGETS_VIEW_H
#define AMQTOP_VIEWS_WIDGETS_VIEW_H

#include <string.h>

#include "actions/engine/target.h"
#include "probes/watch/job.h"
#include "views/widgets/chart.h"
#include "views/widgets/panel.h"

typedef struct View View;

/* Identifies the object in a row, wherever sorting puts the row. The strings are borrowed. */
typedef struct {
    const char *name;
    const char *qualifier; /* the second part of the name, or NULL */
    int kind;              /* distinguishes objects of one name, such as a queue and a topic */
    size_t broker;
} RowId;

typedef struct {
    Arena *arena;
    const View *view;
    const PairConfig *pair;   /* NULL if no action can be run, as in a replay */
    const Snapshot *snapshot; /* for lists; frozen while the console is paused */
    const Snapshot *live;     /* for roles and the verdict, which are never paused */
    const void *job_value;    /* the latest value of the view's job, or NULL */
    bool job_done;
    RowId subject;       /* the row of the parent view that this view was opened from */
    RowId outer_subject; /* the subject of that parent view */
    const char *search;  /* see View.searches; NULL if there is none */
    bool toggled;        /* see View.toggle */
    bool acting;         /* this console is planning or running a procedure */
    size_t span;         /* which length of time the History view shows */
    int width, height;   /* of the screen; the height is 0 in printed output */
} ViewContext;

typedef struct {
    const ViewContext *context;
    const void *item; /* one of the view's TableRows */
} ViewRow;

/* One cell of a table, before it is formatted. */
typedef struct {
    const char *text; /* shown instead of the figure, if set */
    double figure;    /* NAN while unknown */
    Style style;
    Chart chart; /* for COLUMN_SPARKLINE */
} Cell;

Cell cell_text(const char *text, Style style); /* NULL is shown as unknown */
Cell cell_figure(double figure, Style style);  /* 0 is faint, whatever the style */
Cell cell_count(Number count);
Cell cell_growth(Trend trend); /* the trend's mean rate */
Cell cell_level(Trend trend);  /* a sparkline of the level, not of its rate */
Cell cell_none(void);          /* the column does not apply to this row */

typedef enum {
    COLUMN_FIGURE,    /* right-aligned; sorts the largest first */
    COLUMN_NAME,      /* left-aligned and filtered; clipped in the middle */
    COLUMN_ID,        /* like a name, but the numbers in it sort by their value */
    COLUMN_TEXT,      /* left-aligned and filtered; clipped at the end */
    COLUMN_SPARKLINE, /* has no title, and cannot be sorted on */
} ColumnKind;

typedef struct {
    const char *title;
    ColumnKind kind;
    int width; /* the usual width; a name or a text shrinks and grows with its content */
    int drop;  /* the highest value is dropped first on a narrow screen; 0 is never dropped */
    Cell (*cell)(ViewRow row);
    Formatter *format; /* for COLUMN_FIGURE */
    const char *help;
} Column;

/* Each row points into the view's source, the job value, or the context's arena. */
typedef ARRAY(const void *) TableRows;

/* What a view shows besides its rows. */
typedef struct {
    Line lead;           /* a sentence above everything */
    ARRAY(Panel) panels; /* side by side above the table; with no table, stacked and scrolled */
    Plots plots;         /* below the panels, if there is room */
    Lines notes;         /* above the rows: why they are missing, old or only a sample */
    Line summary;        /* beside the table's title */
    const char *empty;   /* shown if there are no rows; NULL if the list is not known */
} Page;

/* The part of a long list that is loaded. */
typedef struct {
    Number first; /* the position of its first row in the list, counted from 0 */
    Number total; /* the rows of the whole list so far; UNKNOWN before the first part arrives */
} RowWindow;

struct View {
    const char *name;
    const char *help;
    void (*page)(const ViewContext *context, Page *page); /* NULL if the view has only rows */

    /* The table, if the view has one. */
    const char *title; /* NULL to use the view's name */
    const Column *columns;
    size_t column_count;
    size_t sort; /* the index of the column to sort by at first */
    /* in a split-brain each broker has its own rows, and a BROKER column is added */
    bool per_broker;
    TableRows (*rows)(const ViewContext *context);
    RowId (*row_id)(const void *row);
    void (*detail)(ViewRow row, Panel *panel);

    /* The rest is optional. */

    /* Returns the shared value that the rows are made from; by default that is the catalog. The
     * rows are rebuilt and sorted only when its address, or that of the job value, changes. */
    const void *(*source)(const Snapshot *snapshot);

    /* Returns the background job that the view needs. The console starts the job when the view
     * opens and on a refresh, and asks again while `kind` is NULL. A view without a job sees the
     * job of its parent. */
    JobRequest (*job)(const ViewContext *context);

    /* Says what the row stands for, so that the menu can offer the actions that take it. A row
     * that was marked may have left the list since. */
    Target (*target)(const ViewContext *context, RowId row);

    /* For a list that its job gives in parts. In the view's own order, a cursor that leaves the
     * loaded rows makes the console call job_seek(). Any other order sorts only those rows. */
    RowWindow (*window)(const ViewContext *context);

    /* The views that Enter opens on a row, instead of the row's details; ends with NULL. They are
     * siblings: all have the row as their subject, one is shown, and Tab shows the next. */
    const View *const *children;

    /* Whether this child has anything to show for `subject`. NULL if it always has. */
    bool (*applies)(const Snapshot *snapshot, RowId subject);

    bool wraps;         /* the last column is a sentence, which continues on further lines */
    bool ascending;     /* the column `sort` has figures, and puts the smallest first */
    bool keeps_job;     /* the job goes on while a sibling is shown */
    bool searches;      /* the text typed after / goes to the job, and filters no rows */
    Detail needs;       /* how much to poll of each destination for the columns */
    bool shows_clients; /* all clients are polled while this view is shown */
    bool newest_first;  /* a cursor on the first row stays there as rows arrive */
    const char *toggle; /* names the rows that are hidden until the v key sets `toggled` */
};

/* Adds a row that does not exist in the snapshot, by copying the struct `row` into the arena. */
#define ROWS_ADD_COPY(arena, rows, row) \
    (*ARRAY_PUSH(arena, rows) = memcpy(arena_alloc(arena, 1, sizeof(row)), &(row), sizeof(row)))

#define VIEWS(...) ((const View *const[]){__VA_ARGS__, NULL})

#define VIEW_COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* The `source` of a view whose rows come from its job alone. */
const void *view_no_source(const Snapshot *snapshot);

Page view_page(const ViewContext *context);
Panel view_detail(const ViewContext *context, const void *row);

/* Adds a note, unless the page already has the same note. */
void page_note(const ViewContext *context, Page *page, Style style, const char *text);

/* Adds a note if a list is missing, stale or incomplete. `empty` is used only if the list is known,
 * so that a list that could not be read never looks empty. */
void page_list_state(const ViewContext *context, Page *page, const ListState *state,
                     const char *empty);

#endif
