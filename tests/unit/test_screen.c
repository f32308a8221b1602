/* Whole screens, drawn from hand-made snapshots after a sequence of keys. */
#include <locale.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "probes/base/buf.h"
#include "probes/base/shared.h"
#include "probes/base/str.h"
#include "probes/model/message.h"
#include "probes/model/message_page.h"
#include "tests/unit/sample_pair.h"
#include "tests/unit/unit.h"
#include "tui/console/keys.h"
#include "tui/console/mouse.h"
#include "tui/console/screen.h"
#include "views/output/status_text.h"
#include "views/screens/tabs.h"
#include "views/widgets/text.h"

static Session session;

static int open_session(void **state)
{
    (void)state;
    setenv("TZ", "UTC", 1);
    session_init(&session);
    session.width = 80;
    session.height = 24;
    session_set_snapshot(&session, sample_snapshot(sample_busy_catalog()));
    return setlocale(LC_CTYPE, "C.UTF-8") ? 0 : -1;
}

static int close_session(void **state)
{
    (void)state;
    wizard_free(&session.wizard);
    session_free(&session);
    return 0;
}

/* Returns the screen's text, or only that of the cursor's row, after checking the screen's size. */
static const char *capture(bool cursor_only)
{
    Arena *arena = arena_new();
    Buf text = {0};
    Lines lines = screen_lines(&session, arena);
    assert_int_equal(lines.count, session.height);
    FOR_EACH (const Line, line, lines) {
        assert_int_equal(line_width(*line), session.width);
        FOR_EACH (const TextSpan, span, *line)
            buf_add_text(&text, !cursor_only || span->under_cursor ? span->text : "");
        buf_add_text(&text, cursor_only ? "" : "\n");
    }
    arena_free(arena);
    return buf_finish(&text, test_arena());
}

static const char *after(const char *keys)
{
    for (; *keys; keys++)
        keys_press(&session, *keys);
    return capture(false);
}

static const char *cursor_after(const char *keys)
{
    after(keys);
    return capture(true);
}

static Snapshot *show(Catalog *catalog)
{
    Snapshot *snapshot = sample_snapshot(catalog);
    session_set_snapshot(&session, snapshot);
    return snapshot;
}

static Snapshot *show_depths(Number a, Number b, Number c)
{
    Catalog *catalog = sample_catalog();
    const Number depths[] = {a, b, c};
    for (size_t i = 0; i < COUNT_OF(depths); i++)
        if (depths[i] != -1)
            sample_queue(catalog, 0, (const char *[]){"q.a", "q.b", "q.c"}[i], depths[i]);
    return show(catalog);
}

static void assert_in_order(const char *text, const char *first, const char *second)
{
    assert_contains(text, first);
    assert_contains(strstr(text, first), second);
}

static void the_pair_view(void **state)
{
    (void)state;
    session.height = 19;
    static const char EXPECTED[] =
        " prod  HEALTHY  mq-a serves, mq-b waits for the lock        read-only  14:02:11 \n"
        " 1Pair 2Queues 3DLQs 4Durables 5Stores 6Recovery 7Findings 8Timeline 9Clients   \n"
        "╭─ mq-a  ACTIVE ──────── has the lock ─╮╭─ mq-b  STANDBY ──────────────────────╮\n"
        "│ lock    held by pid 2143             ││ lock  waiting                        │\n"
        "│ in      240/s  ▂▂▂▃▃▃▃▄▄▄▄▄▅▅▅▅▅▆▆▆  ││ disk  ■■····  40%  600 MiB free      │\n"
        "│ out     0/s    ▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁  ││                                      │\n"
        "│         last 1m 40s, peak 240/s      ││                                      │\n"
        "│ store   ■■■··  61%  temp ·····   0%  ││                                      │\n"
        "│ memory  ■····  12%  heap          ?  ││                                      │\n"
        "│ disk    ■■····  40%  600 MiB free    ││                                      │\n"
        "╰──────────────────────────────────────╯╰──────────────────────────────────────╯\n"
        "╭─ Backlog ────────────────────────────────────────────────────────────────────╮\n"
        "│ NAME             KIND     ▼MESSAGES     GROWTH                READ BY        │\n"
        "│ orders.new       queue       81,204  +7.5k/min ▁▂▂▂▃▃▄▄▄▅▅▆   no consumer    │\n"
        "│ billing:prices   durable        700          ? ············   offline        │\n"
        "│ ActiveMQ.DLQ     DLQ             12          ? ············   no consumer    │\n"
        "│                                                                              │\n"
        "╰───────────────────────────────────────────────────────────────────── 1 of 3 ─╯\n"
        " ? help  Enter open  d details  / filter  < > sort  e evidence  q quit          \n";
    assert_string_equal(after(""), EXPECTED);
}

static void the_cursor_and_the_selection_follow_their_objects(void **state)
{
    (void)state;
    show_depths(3, 2, 1);
    assert_contains(cursor_after("2 "), "q.b");
    show_depths(1, 9, 5);
    assert_contains(cursor_after(""), "q.b");
    assert_in_order(after(""), "q.c", "●q.a");
    show_depths(-1, -1, -1);
    assert_contains(after(""), "There are no queues");
    show_depths(9, 1, 5);
    assert_contains(cursor_after(""), "q.b");
    assert_contains(cursor_after("I"), "q.b");
    assert_null(strstr(after("\033"), "●"));
}

/* The deepest queue is q.DEEPEST, and the others follow it in a ring. */
static void show_long_table(int deepest)
{
    enum { QUEUES = 3000 };
    Catalog *catalog = sample_catalog();
    for (int i = 0; i < QUEUES; i++)
        sample_queue(catalog, 0, arena_printf(shared_arena(catalog), "q.%04d", i),
                     QUEUES - (i - deepest + QUEUES) % QUEUES);
    show(catalog);
}

static void a_long_table_is_sorted_again_on_another_thread(void **state)
{
    (void)state;
    static Wakeup news;
    news = wakeup_open();
    session.news = &news;
    show_long_table(0);
    assert_contains(cursor_after("2j"), "q.0001");
    show_long_table(2999);
    after("");
    assert_int_equal(wait_for(news.fd, POLLIN, deadline_in(MINUTE, NULL)), WAIT_READY);
    assert_contains(cursor_after("j"), "q.0002"); /* a key acts on the rows that are shown */
    assert_null(strstr(after(""), "q.2999"));
    assert_true(session_update_listings(&session, test_arena()));
    assert_in_order(after("kk"), "q.0000", "q.0001");
    assert_contains(cursor_after("k"), "q.2999");

    show_long_table(10); /* rows in the old order must not replace those in a new one */
    after("");
    assert_contains(cursor_after("I"), "q.0009");
    assert_false(session_update_listings(&session, test_arena()));
    assert_contains(cursor_after("j"), "q.0008");
    wakeup_close(news);
}

static void details_never_turn_into_those_of_another_row(void **state)
{
    (void)state;
    show_depths(3, 2, 1);
    assert_contains(after("2d"), "name       q.a");
    show_depths(-1, 2, 1);
    assert_in_order(after(""), "q.a", "This row is no longer in the list.");
    assert_contains(cursor_after("\033"), "q.b");
}

static void unknown_sorts_last_either_way(void **state)
{
    (void)state;
    show_depths(UNKNOWN, 0, 7);
    assert_in_order(after("2"), "q.c", "q.b");
    assert_in_order(after(""), "q.b", "q.a");
    assert_in_order(after("I"), "q.b", "q.c");
    assert_in_order(after(""), "q.c", "q.a");
}

static void a_filter_with_no_match_leaves_no_row_to_act_on(void **state)
{
    (void)state;
    assert_contains(after("2/ORDERS\n"), "1 of 3 match /ORDERS");
    assert_contains(after("/nothing\n\n "), "No row matches the filter.");
    assert_null(view_state_row(session_view_state(&session)));
    assert_contains(after("\033"), "idle");
}

static void rows_are_sorted_again_only_when_something_changed(void **state)
{
    (void)state;
    after("2");
    const Listing *listing = &session_view_state(&session)->listing;
    const void *before = listing->rows.items;
    Snapshot *later = show(sample_catalog());
    later->catalog = shared_keep(later, listing->source);
    after("jk");
    assert_ptr_equal(listing->rows.items, before);
    assert_contains(after("v"), "ActiveMQ.Advisory.Queue");
    assert_ptr_not_equal(listing->rows.items, before);
}

static void a_pause_freezes_the_lists_but_not_the_verdict(void **state)
{
    (void)state;
    after("p");
    Snapshot *later = show_depths(1, 2, 3);
    later->at += 75 * SECOND;
    later->verdict = VERDICT_NO_ACTIVE;
    later->brokers[0].role = ROLE_DOWN;
    const char *screen = after("");
    assert_in_order(screen, "NO-ACTIVE", "VIEW FROZEN for 1m 15s");
    assert_in_order(screen, "DOWN", "orders.new");
    assert_null(strstr(screen, "HEALTHY"));
    assert_in_order(after("p"), "OLD, read 1m 15s ago", "q.c");
}

static void a_list_that_could_not_be_read_does_not_look_empty(void **state)
{
    (void)state;
    Catalog *catalog = sample_catalog();
    catalog->destinations_state = catalog->subscriptions_state = catalog->stores_state =
        (ListState){.note = "Jolokia said no"};
    show(catalog);
    for (const char *key = "12345"; *key; key++) {
        const char *screen = after((char[]){*key, 0});
        assert_contains(screen, "Not known: Jolokia said no");
        assert_true(!strstr(screen, "There ") && !strstr(screen, "No messages"));
    }
}

static void a_split_brain_puts_both_figures_together(void **state)
{
    (void)state;
    Catalog *catalog = sample_catalog();
    sample_queue(catalog, 0, "orders", 1);
    sample_queue(catalog, 0, "between", 50);
    sample_queue(catalog, 1, "orders", 99);
    show(catalog)->verdict = VERDICT_SPLIT_BRAIN;
    assert_in_order(after("2"), "SPLIT-BRAIN", "BROKER");
    assert_in_order(cursor_after("g"), "orders", "mq-a");
    assert_in_order(cursor_after("j"), "orders", "mq-b");
    after("<<"); /* sort by BROKER, a column that the next snapshot does not have */
    show_depths(1, 2, 3);
    assert_null(strstr(after(">"), "BROKER"));
}

static void long_sentences_are_one_key_away(void **state)
{
    (void)state;
    Snapshot *snapshot = show(sample_busy_catalog());
    snapshot->reason = arena_printf(test_arena(), "%0150d reason-end", 0);
    snapshot->brokers[1].evidence[EVIDENCE_SSH] =
        (Evidence){arena_printf(test_arena(), "%0600d the-fix", 0), TONE_CRITICAL};
    assert_in_order(after(""), "reason-end", "e in full");
    assert_in_order(after("eG"), "the-fix", "/opt/activemq");
}

/* Stands for the job: gives the rows from `first` on, of a list with `total` messages. */
static MessagePage *load_messages(Number first, Number count, Number total)
{
    static MessageSource source = {"journals", "the journals in /k", .complete = YES};
    MessagePage *page = SHARED_NEW(MessagePage);
    Arena *arena = shared_arena(page);
    *page = (MessagePage){.source = &source, .complete = true, .first = first, .total = total};
    for (Number position = first; position < first + count; position++) {
        Message *message = ARENA_NEW(arena, Message);
        *message = (Message){arena_printf(arena, "ID:h:%d", (int)position + 1),
                             UNKNOWN,
                             .body_kind = "text",
                             .body = "one\r\ntwo\033",
                             .body_length = 9,
                             .position = position};
        *ARRAY_PUSH(arena, page->messages) = message;
    }
    shared_release(session_view_state(&session)->job_value);
    session_view_state(&session)->job_value = page;
    return page;
}

static void a_long_list_is_loaded_in_parts(void **state)
{
    (void)state;
    assert_contains(after("2\n"), "Reading the messages; Esc cancels");
    load_messages(0, 100, 1000000);
    assert_in_order(after(""), "From the journals in /k.", " 1 of 1,000,000");
    assert_contains(after("G"), "loading");
    assert_int_equal(session_view_state(&session)->sought, 999999);
    load_messages(999900, 100, 1000000);
    assert_contains(cursor_after("k"), "ID:h:999999 ");
    const char *before = after("kkk");
    load_messages(999000, 1000, 1000000);
    assert_string_equal(after(""), before);
    assert_contains(after(">"), "sorts only the loaded rows");
}

static void the_newest_can_be_asked_for_before_the_list_has_come(void **state)
{
    (void)state;
    after("2\nG");
    load_messages(400, 100, 500);
    assert_contains(cursor_after(""), "ID:h:500 ");
    assert_contains(after("\n"), "│ two\\x1b ");
}

static void a_list_that_lacks_the_newest_says_so_at_every_level(void **state)
{
    (void)state;
    after("2\n");
    MessageSource head = {"jmx", "JMX", .total = 2, .depth = 12, .lacks_newest = true};
    load_messages(0, 2, 2)->source = &head;
    assert_in_order(after(""), "Only the oldest 2 of 12", "one\\r\\ntwo\\x1b");
    assert_in_order(after("\n"), "Only the oldest 2 of 12", "Body (text");
}

static void a_search_never_shows_the_rows_of_the_one_before(void **state)
{
    (void)state;
    after("2\n");
    load_messages(0, 12, 12);
    assert_in_order(after(">"), "ID:h:9 ", "ID:h:10 ");
    assert_contains(after("/x"), "ID:h:1 ");
    assert_null(strstr(after("\n"), "ID:h:"));
    assert_string_equal(session_view_state(&session)->search, "x");
}

static void tab_goes_round_the_views_of_a_row(void **state)
{
    (void)state;
    assert_contains(after("2\n"), " Messages  Clients  History ");
    assert_contains(after("\t\t\t"), "Reading the messages");
    assert_contains(after("\033"), "▼DEPTH");
    assert_contains(after("3\n"), " Causes  Messages  Clients  History ");
    assert_contains(after("4\n"), "Durables › billing:prices");
}

static void show_random_pair(Random *random)
{
    Arena *arena = test_arena();
    Catalog *catalog = sample_busy_catalog();
    for (size_t i = random_below(random, 40); i > 0; i--)
        sample_queue(catalog, random_below(random, 20) == 0, random_text(random, arena, 30),
                     (Number)(random_next(random) >> random_below(random, 64)));
    sample_durable(catalog, random_text(random, arena, 30), random_text(random, arena, 30),
                   UNKNOWN);
    catalog->stores_state.note = random_text(random, arena, 200);
    Snapshot *snapshot = show(catalog);
    snapshot->verdict = (Verdict)random_below(random, VERDICT_NO_ACTIVE + 1);
    snapshot->pair = random_text(random, arena, 20);
    snapshot->reason = random_text(random, arena, 200);
    snapshot->brokers[0].evidence[EVIDENCE_LOG].text = random_text(random, arena, 200);
}

static void any_keys_at_any_size_give_a_whole_and_clean_screen(void **state)
{
    (void)state;
    static const char KEYS[] = "12345\t\n\n\033\033jkgG<>I/ vepd?\006\002";
    Random random = {3};
    for (int round = 0; round < 1500; round++) {
        if (round % 10 == 0) {
            show_random_pair(&random);
            session.width = 1 + (int)random_below(&random, 170);
            session.height = 1 + (int)random_below(&random, 52);
        }
        const char *screen = after((char[]){KEYS[random_below(&random, sizeof KEYS - 1)], 0});
        const char *first = arena_strndup(test_arena(), screen, strcspn(screen, "\n"));
        assert_int_equal(text_width(first), session.width);
        assert_null(strpbrk(screen, "\033\r\t\a"));
    }
}

static const PairConfig *pair_allowing(const char *words)
{
    static PairConfig pair = {.name = "prod", .brokers = {{.name = "mq-a"}, {.name = "mq-b"}}};
    pair.allow = str_split(test_arena(), words, " ");
    return &pair;
}

static const char *chosen_command(const char *keys)
{
    after(keys);
    return session.wizard.wants_task ? request_command(test_arena(), &session.wizard.form.fixed)
                                     : "";
}

static void an_action_keeps_the_rows_that_were_selected(void **state)
{
    (void)state;
    session.pair = pair_allowing("purge");
    show_depths(3, 2, 1);
    assert_in_order(after("2ja"), "export q.b", "purge q.b");
    show_depths(1, 9, 5);
    assert_string_equal(chosen_command("\n"), "purge q.b");
    assert_in_order(after("\033g  /q.a\na"), "off: export takes one queue", "purge 2 queues");
    assert_string_equal(chosen_command("exp\n"), "");
    assert_string_equal(chosen_command("\033\n"), "purge q.b q.c");
}

static void an_action_that_is_off_says_why(void **state)
{
    (void)state;
    session.pair = pair_allowing("purge");
    assert_contains(after("2/nothing\na"), "off: stop is not allowed on prod");
    assert_null(strstr(after(""), "purge"));
    assert_contains(cursor_after("pur"), "off: choose a queue");
    assert_string_equal(chosen_command("\n\033\nj\n\033"), "");
}

static const PairConfig *pair_allowing_all(void)
{
    AllowWords words = action_allow_words(test_arena());
    return pair_allowing(arena_printf(test_arena(), "%s %s",
                                      str_join(test_arena(), words.in_all, " "),
                                      str_join(test_arena(), words.not_in_all, " ")));
}

static void the_menu_lists_the_row_apart_from_the_pair_within_80x24(void **state)
{
    (void)state;
    session.pair = pair_allowing_all();
    const char *menu = after("3a");
    assert_in_order(menu, "The DLQ ActiveMQ.DLQ", "> retry ActiveMQ.DLQ");
    assert_in_order(menu, "retry ActiveMQ.DLQ", "The pair prod");
    FOR_EACH (const MenuItem, item, session.wizard.menu.actions.items)
        if (item->section != MENU_ELSEWHERE)
            assert_contains(item->section == MENU_PAIR ? strstr(menu, "The pair") : menu,
                            item->title);
    assert_null(strstr(menu, "unsubscribe"));
    assert_contains(after("stop x"), "No action starts with that");
    assert_string_equal(chosen_command("\n"), "");
    assert_string_equal(chosen_command("\177mq-b\n"), "stop mq-b");
}

static void the_menu_opens_on_the_likely_action(void **state)
{
    (void)state;
    session.pair = pair_allowing_all();
    assert_string_equal(chosen_command("4a\n"), "unsubscribe billing prices");
    assert_string_equal(chosen_command("\0331a\n"), "purge orders.new");
    Snapshot *snapshot = show(sample_busy_catalog());
    snapshot->brokers[1].role = ROLE_DOWN;
    assert_string_equal(chosen_command("\033a\n"), "start mq-b");
    assert_string_equal(chosen_command("\0332a\n"), "purge orders.new");
    snapshot->contested = YES;
    snapshot->markers.contested = &(ContestedMarker){0};
    assert_string_equal(chosen_command("\033a\n"), "repair");
    snapshot->verdict = VERDICT_SPLIT_BRAIN;
    assert_string_equal(chosen_command("\033a\n"), "contain");
}

static void the_banner_advises_nothing_while_a_procedure_runs(void **state)
{
    (void)state;
    session.pair = pair_allowing_all();
    session.width = 200;
    Snapshot *snapshot = show(sample_busy_catalog());
    ProcedureMarker *marker = ARRAY_PUSH(shared_arena(snapshot), snapshot->markers.procedures);
    *marker = (ProcedureMarker){"contain", .command = "contain"};
    snapshot->contested = YES;
    assert_contains(after(""), "Press C");
    marker->running = true;
    assert_null(strstr(after(""), "Press C"));
    snapshot->markers.contested = &(ContestedMarker){0};
    assert_null(strstr(after(""), "run repair"));
    marker->running = false;
    assert_contains(after(""), "run repair");
}

static void after_an_action_nothing_stays_selected_or_frozen(void **state)
{
    (void)state;
    show_depths(3, 2, 1);
    assert_in_order(after("2  p"), "FROZEN", "2 selected");
    show_depths(-1, -1, 1);
    session_forget_lists(&session);
    assert_null(strstr(after(""), "selected"));
    assert_null(strstr(after(""), "q.a"));
}

static const ActionStatus *random_status(Random *random)
{
    ActionStatus *status = SHARED_NEW(ActionStatus);
    Arena *arena = shared_arena(status);
    static Request request;
    request.action = action_find("canary");
    *status = (ActionStatus){&request, "prod", (Stage)random_below(random, STAGE_ENDED + 1),
                             .result = RESULT_FAILED, .error = random_text(random, arena, 99)};
    ReportLine note = {TONE_WARNING, random_text(random, arena, 4), random_text(random, arena, 99),
                       (ReportPart)random_below(random, PART_NEXT + 1)};
    *ARRAY_PUSH(arena, status->plan) = *ARRAY_PUSH(arena, status->report) = note;
    for (size_t left = random_below(random, 12); left; left--)
        *ARRAY_PUSH(arena, status->steps) =
            (ListedStep){{.title = note.label, .command = note.text},
                         (StepState)random_below(random, STEP_FAILED + 1),
                         .notes = status->plan};
    status->progress = (StepProgress){"busy", "bytes", (Number)random_below(random, 99),
                                      (Number)random_below(random, 9)};
    if (random_below(random, 2))
        status->prompt = (Prompt){.text = note.text, .confirmation = note.label};
    return status;
}

static void the_wizard_fits_any_screen(void **state)
{
    (void)state;
    static const char KEYS[] = "aaa124\t\n\033jk x";
    Random random = {5};
    session.pair = pair_allowing("purge retry stop restore");
    for (int round = 0; round < 600; round++) {
        show_random_pair(&random);
        session.width = 1 + (int)random_below(&random, 170);
        session.height = 1 + (int)random_below(&random, 52);
        assert_null(strpbrk(after((char[]){KEYS[random_below(&random, sizeof KEYS - 1)], 0}),
                            "\033\r\t\a"));
        session.wizard.status = random_status(&random);
        assert_null(strpbrk(after(""), "\033\r\t\a"));
        shared_release(session.wizard.status);
        session.wizard.status = NULL;
    }
}

static void the_help_starts_with_the_everyday_keys(void **state)
{
    (void)state;
    const char *first_page = after("?");
    assert_contains(first_page, "The verdict's reason");
    assert_null(strstr(first_page, "In a replay"));
    session.height = 80;
    assert_in_order(capture(false), "Quit", "In a replay");
}

static void the_help_explains_every_column(void **state)
{
    (void)state;
    session.width = 200;
    session.height = 60;
    for (size_t i = 0; i < TAB_COUNT; i++) {
        const char *help = after((char[]){(char)('1' + i), '?', 0});
        for (size_t c = 0; c < TABS[i]->column_count; c++)
            if (TABS[i]->columns[c].kind != COLUMN_SPARKLINE)
                assert_in_order(help, TABS[i]->columns[c].title, TABS[i]->columns[c].help);
    }
}

static Review *add_review(Snapshot *snapshot, int findings, const char *summary)
{
    Review *review = SHARED_NEW(Review);
    for (int i = 0; i < findings; i++)
        *ARRAY_PUSH(shared_arena(review), review->findings) =
            (Finding){"producers-blocked", arena_printf(shared_arena(review), "q%d", i),
                      SEVERITY_CRITICAL, .summary = summary};
    snapshot->review = shared_adopt(snapshot, review);
    return review;
}

static void the_menu_opens_on_what_a_finding_advises(void **state)
{
    (void)state;
    static const struct {
        const char *subject, *advice, *client, *command;
    } CASES[] = {
        {"orders.new", "Dump it. `amqtop disconnect w-3` frees them.", "w-3", "disconnect w-3"},
        {"ActiveMQ.DLQ", "`amqtop retry ActiveMQ.DLQ`, or `amqtop purge`", NULL,
         "retry ActiveMQ.DLQ"},
        {"orders.new", "See `amqtop journal`. `amqtop purge orders.new`", NULL, "purge orders.new"},
        {"billing:prices", "`amqtop unsubscribe billing prices`", NULL,
         "unsubscribe billing prices"},
        {"orders.new", "The pair has a queue's name. `amqtop failover`", NULL, "failover"},
        {"orders.new", NULL, NULL, "canary"},
    };
    session.pair = pair_allowing_all();
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Finding *finding = add_review(show(sample_busy_catalog()), 1, "x")->findings.items;
        finding->subject = CASES[i].subject;
        finding->advice.before = CASES[i].advice;
        finding->client = CASES[i].client;
        assert_string_equal(chosen_command("\0337a\n"), CASES[i].command);
    }
}

static void a_worse_finding_arrives_under_the_cursor(void **state)
{
    (void)state;
    add_review(show(sample_busy_catalog()), 1, "standing")->findings.items->subject = "q1";
    assert_contains(cursor_after("7"), "standing");
    add_review(show(sample_busy_catalog()), 2, "standing")->findings.items->summary = "worse";
    assert_contains(cursor_after(""), "worse");
}

static bool banner_is_green(void)
{
    Line banner = screen_lines(&session, test_arena()).items[0];
    FOR_EACH (const TextSpan, span, banner)
        if (span->style == STYLE_BADGE_GOOD || span->style == STYLE_GOOD)
            return true;
    return false;
}

static void the_banner_is_green_only_without_a_critical_finding(void **state)
{
    (void)state;
    assert_false(banner_is_green()); /* the checks have not run */
    Review *review = add_review(show(sample_busy_catalog()), 2, "Blocked");
    review->findings.items[1].muted_because = "known";
    assert_contains(after(""), " HEALTHY, 1 critical finding ");
    for (session.width = 8; session.width < 120; session.width++) {
        assert_false(banner_is_green());
        assert_contains(arena_strndup(test_arena(), after(""), (size_t)session.width), "1 crit");
    }
    review->findings.items[0].muted_because = "known";
    assert_true(banner_is_green());
    assert_null(strstr(after(""), "critical"));
}

static void findings_wrap_and_the_cursors_is_whole(void **state)
{
    (void)state;
    const char *words = "word word word word word word word word word word word word word word ";
    add_review(show(sample_busy_catalog()), 30,
               arena_printf(test_arena(), "%s%s%s%sthe-point", words, words, words, words));
    for (const char *key = "7jjjjjjjj\006\006k\002Gkg"; *key; key++)
        assert_contains(cursor_after((char[]){*key, 0}), "the-point");
}

static const char *after_mouse(Mouse mouse)
{
    mouse_apply(&session, mouse);
    return capture(false);
}

static void the_mouse_follows_the_layout(void **state)
{
    (void)state;
    show_depths(3, 2, 1);
    assert_contains(after_mouse((Mouse){MOUSE_LEFT, 12, .y = 1}), "─ Queues ─");
    after_mouse((Mouse){MOUSE_LEFT, 77, .y = 6});
    assert_contains(capture(true), "q.c");
    assert_contains(after_mouse((Mouse){MOUSE_LEFT, 3, .y = 3}), "NAME▲");
    assert_in_order(after_mouse((Mouse){MOUSE_LEFT, 3, .y = 3}), "NAME▼", "q.c");
    after_mouse((Mouse){.button = MOUSE_WHEEL_DOWN});
    assert_contains(capture(true), "q.a");
    assert_contains(after_mouse((Mouse){MOUSE_LEFT, 9, 6, .repeats = true}), "Queues › q.a");
}

static void no_click_starts_an_action(void **state)
{
    (void)state;
    session.pair = pair_allowing("purge stop");
    const char *menu = after("2a");
    for (int cell = 0; cell < session.width * session.height; cell += 7)
        mouse_apply(&session,
                    (Mouse){MOUSE_LEFT, cell % session.width, cell / session.width, true});
    assert_false(session.wizard.wants_task);
    assert_string_equal(after(""), menu);
}

static void a_large_screen_is_filled_with_charts(void **state)
{
    (void)state;
    session.width = 160;
    session.height = 45;
    assert_in_order(after("1"), "mq-a in  240/s", "300/s┤");
    assert_in_order(after("2"), "depth  81,204", "┴-1m");
    assert_in_order(after("d"), "depth  81,204", "out  0/s");
}

static void status_gives_the_verdict_first_and_the_top_rows(void **state)
{
    (void)state;
    Catalog *catalog = sample_busy_catalog();
    for (int i = 0; i < 20; i++)
        sample_queue(catalog, 0, arena_printf(test_arena(), "q\033%0100d", i), 100 + i);
    char *text = NULL;
    FILE *out = open_memstream(&text, &(size_t){0});
    status_print_text(out, show(catalog));
    fclose(out);
    assert_in_order(text, "HEALTHY", "lock    held by mq-a, taken 2026-03-02 09:12:40");
    assert_in_order(text, "81,204", arena_printf(test_arena(), "q\\x1b%0100d", 19));
    assert_in_order(text, "and 13 more", "billing");
    assert_true(!strchr(text, '\033') && !strstr(text, " \n"));
    free(text);
}

#define SCREEN_TEST(name) cmocka_unit_test_setup_teardown(name, open_session, close_session)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCREEN_TEST(the_pair_view),
        SCREEN_TEST(the_cursor_and_the_selection_follow_their_objects),
        SCREEN_TEST(a_long_table_is_sorted_again_on_another_thread),
        SCREEN_TEST(details_never_turn_into_those_of_another_row),
        SCREEN_TEST(unknown_sorts_last_either_way),
        SCREEN_TEST(a_filter_with_no_match_leaves_no_row_to_act_on),
        SCREEN_TEST(rows_are_sorted_again_only_when_something_changed),
        SCREEN_TEST(a_pause_freezes_the_lists_but_not_the_verdict),
        SCREEN_TEST(a_list_that_could_not_be_read_does_not_look_empty),
        SCREEN_TEST(a_split_brain_puts_both_figures_together),
        SCREEN_TEST(long_sentences_are_one_key_away),
        SCREEN_TEST(a_long_list_is_loaded_in_parts),
        SCREEN_TEST(the_newest_can_be_asked_for_before_the_list_has_come),
        SCREEN_TEST(a_list_that_lacks_the_newest_says_so_at_every_level),
        SCREEN_TEST(a_search_never_shows_the_rows_of_the_one_before),
        SCREEN_TEST(tab_goes_round_the_views_of_a_row),
        SCREEN_TEST(any_keys_at_any_size_give_a_whole_and_clean_screen),
        SCREEN_TEST(an_action_keeps_the_rows_that_were_selected),
        SCREEN_TEST(an_action_that_is_off_says_why),
        SCREEN_TEST(the_menu_lists_the_row_apart_from_the_pair_within_80x24),
        SCREEN_TEST(the_menu_opens_on_the_likely_action),
        SCREEN_TEST(the_menu_opens_on_what_a_finding_advises),
        SCREEN_TEST(a_worse_finding_arrives_under_the_cursor),
        SCREEN_TEST(the_banner_advises_nothing_while_a_procedure_runs),
        SCREEN_TEST(after_an_action_nothing_stays_selected_or_frozen),
        SCREEN_TEST(the_wizard_fits_any_screen),
        SCREEN_TEST(the_help_starts_with_the_everyday_keys),
        SCREEN_TEST(the_help_explains_every_column),
        SCREEN_TEST(the_banner_is_green_only_without_a_critical_finding),
        SCREEN_TEST(findings_wrap_and_the_cursors_is_whole),
        SCREEN_TEST(the_mouse_follows_the_layout),
        SCREEN_TEST(no_click_starts_an_action),
        SCREEN_TEST(a_large_screen_is_filled_with_charts),
        SCREEN_TEST(status_gives_the_verdict_first_and_the_top_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
