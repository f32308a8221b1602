/* A theme maps each colour role (Style) to colours and attributes. docs/console.md describes the
 * format of a theme file. */
#ifndef AMQTOP_TUI_CONSOLE_THEME_H
#define AMQTOP_TUI_CONSOLE_THEME_H

#include "probes/base/error.h"
#include "views/widgets/line.h"

enum {
    COLOUR_UNSET = -2,   /* use the colour of the role `text` */
    COLOUR_DEFAULT = -1, /* use the terminal's default colour */
};

enum { ATTRIBUTE_BOLD = 1, ATTRIBUTE_DIM = 2, ATTRIBUTE_UNDERLINE = 4, ATTRIBUTE_REVERSE = 8 };

typedef struct {
    int foreground, background; /* 0 to 255, COLOUR_UNSET or COLOUR_DEFAULT */
    unsigned attributes;
} Appearance;

typedef enum { PALETTE_NONE, PALETTE_8, PALETTE_256, PALETTE_COUNT } Palette;

typedef struct {
    /* for PALETTE_NONE, every theme is `mono` */
    Appearance appearances[PALETTE_COUNT][STYLE_COUNT];
} Theme;

/* `name` is a shipped theme, a file, or NULL for the default. */
bool theme_load(const char *name, Theme *theme, Error *error);

/* Returns how to draw a style. The result never has COLOUR_UNSET. */
Appearance theme_appearance(const Theme *theme, Palette palette, Style style, bool under_cursor);

#endif
