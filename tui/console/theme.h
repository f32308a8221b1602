/* Themes map the colour roles to colours and attributes. The format is in docs/console.md. */
#ifndef AMQTOP_TUI_CONSOLE_THEME_H
#define AMQTOP_TUI_CONSOLE_THEME_H

#include "probes/base/error.h"
#include "views/widgets/line.h"

enum {
    COLOUR_UNSET = -2,   /* that of the role `text` */
    COLOUR_DEFAULT = -1, /* the terminal's own */
};

enum { ATTRIBUTE_BOLD = 1, ATTRIBUTE_DIM = 2, ATTRIBUTE_UNDERLINE = 4, ATTRIBUTE_REVERSE = 8 };

typedef struct {
    int foreground, background; /* 0 to 255, or one of the above */
    unsigned attributes;
} Appearance;

typedef enum { PALETTE_NONE, PALETTE_8, PALETTE_256, PALETTE_COUNT } Palette;

typedef struct {
    Appearance appearances[PALETTE_COUNT][STYLE_COUNT]; /* with no colours, every theme is `mono` */
} Theme;

/* `name` is a shipped theme, a file, or NULL for the default. */
bool theme_load(const char *name, Theme *theme, Error *error);

/* Never has an unset colour. */
Appearance theme_appearance(const Theme *theme, Palette palette, Style style, bool under_cursor);

#endif
