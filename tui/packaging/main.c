/* `packaging NAME` prints the generated file NAME. Only the Makefile builds and runs it. */
#include <stdio.h>
#include <string.h>

#include "probes/base/str.h"
#include "tui/packaging/packaging.h"

/* A placeholder that is alone on its line stands for whole lines, so its newline is dropped. */
static void print_template(const Template *template)
{
    Usage usage = usage_gather(arena_new());
    for (const char *text = template->text; *text; text++) {
        size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (*text == '@' && length && text[length + 1] == '@') {
            bool alone = text > template->text && text[-1] == '\n' && text[length + 2] == '\n';
            template->fill(&usage, arena_strndup(usage.arena, text + 1, length));
            text += length + 1 + alone;
        } else {
            putchar(*text);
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
