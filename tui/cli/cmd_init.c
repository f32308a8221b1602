/* `amqtop init`: tests the access to some hosts, and adds them to the config file as a pair. */
#include <poll.h>

#include "probes/base/shared.h"
#include "probes/base/state.h"
#include "probes/base/str.h"
#include "probes/checks/findings/review.h"
#include "probes/config/new_pair.h"
#include "probes/jolokia/broker_links.h"
#include "tui/cli/commands.h"
#include "tui/console/prompt.h"
#include "views/output/print.h"

enum { RECHECK_MS = 100 };

/* A password that is to come from the file must work by itself, so none is asked for in its
 * place. */
static Watch *poll_once(const PairConfig *pair, const Snapshot **settled)
{
    WatchOptions options = {.once = true, .ask_ssh = prompt_possible()};
    for (size_t i = 0; i < BROKER_COUNT(pair); i++)
        options.ask_jolokia |= options.ask_ssh && !login_has_password(&pair->brokers[i].login);
    Watch *watch = watch_start(pair, options);
    for (*settled = NULL; !*settled || !(*settled)->settled; *settled = watch_snapshot(watch)) {
        shared_release(*settled);
        wait_for(watch_wakeup(watch).fd, POLLIN, deadline_in(RECHECK_MS, NULL));
        wakeup_clear(watch_wakeup(watch));
        prompt_answer_on_terminal(watch);
    }
    return watch;
}

/* Whether the config would not lead to a broker. Whatever else `doctor` finds can wait. */
static bool prevents_saving(const DoctorItem *item, const BrokerConfig *config,
                            const Broker *broker)
{
    if (str_equal(item->id, "base"))
        return item->condition == CONDITION_WARNING && !broker->stats;
    bool is_connection = str_equal(item->id, "ssh") || str_equal(item->id, "shell") ||
                         str_starts(item->id, "jolokia");
    /* With Jolokia alone, a standby cannot be reached. */
    return is_connection &&
           item->condition >= (config->ssh ? CONDITION_UNREACHABLE : CONDITION_CRITICAL);
}

/* Prints what was found of a broker, and notes it for its section. False if it was not reached. */
static bool report_broker(NewPair *draft, size_t index, const PairConfig *pair,
                          const Snapshot *snapshot, const DoctorReport *report)
{
    Arena *arena = draft->arena;
    const Broker *broker = &snapshot->brokers[index];
    Panel panel = panel_new(arena, broker->name);
    panel_text(&panel, "role", style_of_tone(role_tone(broker->role)), role_name(broker->role));
    const char *found[][2] = {{"version", broker->stats ? broker->stats->version : NULL},
                              {"base", broker->paths.base},
                              {"store", broker->paths.store},
                              {"log", broker->paths.log}};
    Strings *comments = &draft->comments[index];
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (!found[i][1])
            continue;
        panel_text(&panel, found[i][0], STYLE_TEXT, found[i][1]);
        if (!comments->count)
            *ARRAY_PUSH(arena, *comments) = "amqtop found these, and looks again at each start:";
        *ARRAY_PUSH(arena, *comments) = arena_printf(arena, "  %-8s %s", found[i][0], found[i][1]);
    }
    bool reached = true;
    FOR_EACH (const DoctorItem, item, report->items) {
        if (!str_equal(item->broker, broker->name))
            continue;
        bool fails = prevents_saving(item, &pair->brokers[index], broker);
        if (fails || str_starts(item->id, "jolokia"))
            panel_text(&panel, item->id, fails ? STYLE_WARNING : STYLE_TEXT, item->detail);
        if (fails)
            panel_text(&panel, "", STYLE_TEXT, arena_printf(arena, "fix: %s", item->fix));
        if (fails && str_equal(item->id, "jolokia") && pair->brokers[index].ssh)
            panel_text(&panel, "", STYLE_TEXT,
                       "or give -o jolokia=none, and do without the queues and clients");
        if (fails && str_equal(item->id, "jolokia-login") && !prompt_possible() &&
            !login_has_password(&pair->brokers[index].login))
            panel_text(&panel, "", STYLE_TEXT,
                       "there is no terminal to ask on, so give -o user=NAME -o "
                       "password_env=VARIABLE");
        reached = reached && !fails;
    }
    Printer printer = printer_for(stdout);
    print_panel(&printer, &panel);
    putchar('\n');
    return reached;
}

/* The first login goes into the pair's section, where it also serves a standby whose Jolokia could
 * not be tried. Returns whether one was typed. */
static bool note_typed_logins(NewPair *draft, Watch *watch, const Snapshot *snapshot,
                              bool with_password)
{
    Credential first = {0};
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++) {
        const BrokerLinks *links = &watch_links(watch)[i];
        if (!snapshot->brokers[i].stats || login_has_password(&links->config->login))
            continue;
        Credential typed = broker_login_current(links->login, links->config, NULL);
        if (!typed.user ||
            (str_equal(typed.user, first.user) && str_equal(typed.password, first.password)))
            continue;
        const char *section = first.user ? draft->brokers.items[i] : NULL;
        new_pair_set(draft, section, "user", typed.user);
        if (with_password)
            new_pair_set(draft, section, "password", typed.password);
        first = first.user ? first : typed;
    }
    return first.user;
}

static int refuse_to_save(bool is_lone_standby)
{
    fflush(stdout);
    command_fail(is_lone_standby
                     ? "nothing was saved. This broker waits for a lock, so it has a peer: run "
                       "amqtop init again, and name both hosts"
                     : "nothing was saved. Run amqtop init again, with each key that a fix names "
                       "as -o KEY=VALUE or -o BROKER.KEY=VALUE");
    return EXIT_WARNING;
}

static void print_next_steps(const NewPair *draft, const Args *args, const char *verdict,
                             bool asks_for_password)
{
    Arena *arena = draft->arena;
    ConfigRequest request = {args->config.file, .allow_words = draft->allow_words};
    PairConfigs pairs = {0};
    config_load_all(arena, &request, &pairs, &(Error){0});
    Panel panel =
        panel_new(arena, arena_printf(arena, "Saved the %s %s",
                                      draft->brokers.count > 1 ? "pair" : "broker", draft->name));
    panel_text(&panel, "verdict", STYLE_TEXT, verdict);
    panel_text(&panel, "file", STYLE_TEXT, draft->path);
    if (asks_for_password)
        panel_text(&panel, "password", STYLE_TEXT,
                   "not saved, so amqtop will ask for it. Cron and amqtop watch cannot ask; the "
                   "file shows what to set for them");
    if (pairs.count == 2)
        panel_text(&panel, "note", STYLE_WARNING,
                   arena_printf(arena,
                                "the file now has two pairs, so commands and scripts for the "
                                "first one need --pair %s",
                                pairs.items[0].name));
    FOR_EACH (const PairConfig, pair, pairs)
        if (str_equal(pair->name, draft->name)) {
            panel_text(&panel, "console", STYLE_TEXT, pair->command);
            panel_text(&panel, "checks", STYLE_TEXT,
                       arena_printf(arena, "%s doctor", pair->command));
        }
    Printer printer = printer_for(stdout);
    print_panel(&printer, &panel);
}

static int test_and_save(NewPair *draft, PairConfig *pair, const Args *args)
{
    /* Until it is saved, the pair keeps its history under the name that its hosts give it. */
    pair->name = config_name_of_hosts(draft->arena, draft->hosts);
    const Snapshot *snapshot = NULL;
    Watch *watch = poll_once(pair, &snapshot);
    const DoctorReport *report = watch_doctor(watch, snapshot);
    bool all_reached = true, any_seen = false;
    for (size_t i = 0; i < BROKER_COUNT(pair); i++) {
        all_reached = report_broker(draft, i, pair, snapshot, report) && all_reached;
        any_seen = any_seen || snapshot->brokers[i].stats || snapshot->brokers[i].paths.base;
    }
    bool typed = note_typed_logins(draft, watch, snapshot, args->save_password);
    bool is_lone_standby = pair->single && snapshot->brokers[0].role == ROLE_STANDBY;
    const char *verdict =
        arena_printf(draft->arena, "%s: %s", verdict_name(snapshot->verdict), snapshot->reason);
    shared_release(report);
    shared_release(snapshot);
    watch_stop(watch);
    if (!all_reached || !any_seen || is_lone_standby)
        return refuse_to_save(is_lone_standby);
    Error error = {0};
    if (!new_pair_save(draft, &error))
        return command_fail(error.text);
    if (draft->brokers.count > 1)
        state_rename(pair->name, draft->name);
    print_next_steps(draft, args, verdict, typed && !args->save_password);
    return EXIT_OK;
}

static bool check_password_can_be_saved(const NewPair *draft, const PairConfig *pair, Error *error)
{
    if (!prompt_possible() || login_has_password(&pair->brokers[0].login))
        return FAIL(error, ERROR_MALFORMED,
                    "--save-password saves a password that you type, so it needs a terminal, and "
                    "does not go with password_env or password_command");
    return new_pair_check_private(draft, error);
}

int command_init(const Args *args, const PairConfig *no_pair)
{
    (void)no_pair;
    if (args->json)
        return command_fail("init has no JSON; its exit code is 0 if the pair was saved");
    Arena *arena = arena_new();
    Error error = {0};
    NewPair draft;
    PairConfig pair;
    bool ready = new_pair_begin(arena, &args->config, &draft, &error) &&
                 new_pair_load(&draft, &pair, &error) && review_validate_mutes(&pair, &error) &&
                 (!args->save_password || check_password_can_be_saved(&draft, &pair, &error));
    int code = ready ? test_and_save(&draft, &pair, args) : command_fail(error.text);
    arena_free(arena);
    return code;
}
