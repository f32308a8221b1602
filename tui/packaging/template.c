#include "tui/packaging/template.h"

#include <stdio.h>

#include "probes/base/str.h"

void template_print(const char *text, const Placeholder *fillers, const Usage *usage)
{
    while (*text) {
        const Placeholder *filler = fillers;
        while (filler->mark && !str_starts(text, filler->mark))
            filler++;
        if (filler->mark) {
            filler->print(usage);
            text = str_after(text, filler->mark);
        } else {
            putchar(*text++);
        }
    }
}
