/* `packaging NAME` prints the file of that name. It is built and run by the Makefile only. */
#include <stdio.h>

#include "probes/base/str.h"
#include "tui/packaging/packaging.h"

static const struct {
    const char *name;
    void (*print)(const Usage *usage);
} FILES[] = {
    {"amqtop.1", manpage_print},
    {"amqtop.bash", completion_print_bash},
    {"_amqtop", completion_print_zsh},
};

int main(int count, char **arguments)
{
    Usage usage = usage_gather(arena_new());
    bool printed = false;
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        if (count == 2 && str_equal(arguments[1], FILES[i].name)) {
            FILES[i].print(&usage);
            printed = true;
        }
    arena_free(usage.arena);
    return !printed || fflush(stdout) != 0;
}
