/* A request, from the command line and back to one. */
#include "probes/base/child.h"
#include "probes/base/str.h"
#include "tests/unit/unit.h"
#include "tui/cli/args.h"

static Random dice = {4};

static const char *odd_word(void)
{
    static const char *const PIECES[] = {"-", "--", "a", "q.1", " ",  "'", "\"", "$x",
                                         "*", ">",  "=", "é",   "\n", ";", "~",  "status"};
    const char *word = "";
    for (size_t left = 1 + random_below(&dice, 3); left; left--)
        word =
            arena_printf(test_arena(), "%s%s", word, PIECES[random_below(&dice, COUNT_OF(PIECES))]);
    return word;
}

static Request random_request(const Action *action)
{
    Arena *arena = test_arena();
    Request request = {.action = action};
    size_t operands =
        action->operand == OPERAND_NONE ? 0 : 1 + action->many_operands * random_below(&dice, 3);
    while (operands--)
        request_add_operand(
            arena, &request,
            (Operand){odd_word(), action->operand == OPERAND_SUBSCRIPTION ? odd_word() : NULL});
    for (const ActionOption *option = action->options; option && option->name; option++)
        if (!option->is_private && random_below(&dice, 2)) /* a command hides a private value */
            request_add_option(arena, &request, option->name, option->value ? odd_word() : "");
    return request;
}

static Strings as_the_shell_reads(const char *command)
{
    Arena *arena = test_arena();
    const char *shell[] = {"sh", "-c", arena_printf(arena, "printf '%%s|' %s", command)};
    ChildResult result;
    assert_true(child_run((Strings){shell, .count = COUNT_OF(shell)}, 65536, &result,
                          deadline_in(MINUTE, NULL), &(Error){0}));
    Strings words = str_split(arena, buf_text(&result.output), "|");
    child_result_free(&result);
    return words;
}

static void assert_alike(const Request *a, const Request *b)
{
    assert_ptr_equal(a->action, b->action);
    assert_int_equal(a->operands.count, b->operands.count);
    for (size_t i = 0; i < a->operands.count; i++) {
        assert_string_equal(a->operands.items[i].name, b->operands.items[i].name);
        assert_true(str_equal(a->operands.items[i].qualifier, b->operands.items[i].qualifier));
    }
    assert_int_equal(a->options.count, b->options.count);
    FOR_EACH (const OptionValue, option_value, a->options)
        assert_string_equal(option_value->value, request_value(b, option_value->name));
}

/* Marker files and the audit log show another operator which command to type. */
static void the_command_of_a_request_asks_for_the_same(void **state)
{
    (void)state;
    for (int round = 0; round < 10; round++)
        for (const Action *const *action = ACTIONS; *action; action++) {
            Request request = random_request(*action);
            Args args;
            Error error = {0};
            args_parse(test_arena(), as_the_shell_reads(request_command(test_arena(), &request)),
                       &args, &error);
            assert_string_equal(error.text, "");
            assert_alike(&request, &args.request);
        }
}

static void usage_errors_say_how_to_fix_them(void **state)
{
    (void)state;
    static const char *const MISTAKES[][2] = {
        {"purge", "expected amqtop purge QUEUE"},
        {"stop a b", "quote a name that has spaces"},
        {"unsubscribe billing", "CLIENT NAME"},
        {"unsubscribe billing:prices", "in place of the colon"},
        {"export q q.jsonl", "give the file with --output"},
        {"failover mq-b", "takes no \"mq-b\""},
        {"purge q --yes", "give --confirm"},
        {"purge q --quietly", "see amqtop purge --help"},
        {"purge q --selctor x", "did you mean --selector?"},
        {"purge q --count 1 --count 2", "given twice"},
        {"purge q --no-backup=no", "takes no value"},
        {"--no-backup purge q", "goes after amqtop purge"},
        {"status --dry-run", "goes with an action"},
        {"purg q", "did you mean purge?"},
    };
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        Error error = {0};
        assert_false(args_parse(test_arena(), str_split(test_arena(), MISTAKES[i][0], " "),
                                &(Args){0}, &error));
        assert_contains(error.text, MISTAKES[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_command_of_a_request_asks_for_the_same),
        cmocka_unit_test(usage_errors_say_how_to_fix_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
