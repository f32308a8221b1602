/* Parses a command line, whose arguments are the lines of the input. */
#include "tests/fuzz/fuzz.h"
#include "tui/cli/args.h"

bool fuzz_one(Arena *arena, ByteSpan input)
{
    Args args;
    Error error = {0};
    Strings words = str_split(arena, fuzz_text(arena, input), "\n");
    if (!fuzz_explained(args_parse(arena, words, &args, &error), &error))
        return false;
    if (args.request.action)
        CHECK(str_starts(request_command(arena, &args.request), args.request.action->name));
    ConfigRequest request = {.hosts = args.config.hosts ? args.config.hosts : "mq-a,mq-b",
                             .overrides = args.config.overrides,
                             .allow_words = args.config.allow_words,
                             .text = "[pair p]\nbrokers = a, b\n[broker b]\nssh = me@h:22\n"};
    return fuzz_explained(config_load(arena, &request, &(PairConfig){0}, &error), &error);
}
