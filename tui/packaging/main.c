/* `packaging NAME` prints the generated file NAME. Only the Makefile builds and runs it. */
#include <stdio.h>

#include "probes/base/str.h"
#include "tui/packaging/packaging.h"

static void print_template(const Template *template)
{
    Usage usage = usage_gather(arena_new());
    for (const char *text = template->text; *text;) {
        const Placeholder *placeholder = template->placeholders;
        while (placeholder->name && !str_starts(text, placeholder->name))
            placeholder++;
        if (placeholder->name) {
            placeholder->print(&usage);
            text = str_after(text, placeholder->name);
        } else {
            putchar(*text++);
        }
    }
    arena_free(usage.arena);
}

int main(int count, char **arguments)
{
    static const Template *const TEMPLATES[] = {&MAN_PAGE, &BASH_COMPLETION, &ZSH_COMPLETION};
    for (size_t i = 0; i < COUNT_OF(TEMPLATES); i++)
        if (count == 2 && str_equal(arguments[1], TEMPLATES[i]->file_name)) {
            print_template(TEMPLATES[i]);
            return fflush(stdout) != 0;
        }
    return 1;
}
