#include "views/output/notice_json.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <zlib.h>

#include "probes/base/format.h"
#include "probes/base/str.h"
#include "probes/base/utf8.h"
#include "views/output/status_json.h"
#include "views/widgets/text.h"

/* Slack splits a text of over 4,000 characters, which would end the code block. A text has at most
 * five lines of LINE_LIMIT bytes. */
enum { LINE_LIMIT = 700, SUBJECTS_LIMIT = 100 };

typedef struct {
    Arena *arena;
    const PairConfig *pair;
    const Snapshot *snapshot;
    const Notice *notice;
} Context;

static bool is_verdict(const Notice *notice)
{
    return notice->event == NOTICE_VERDICT;
}

Severity notice_severity(const Notice *notice)
{
    if (notice->is_test || notice->change == CHANGE_GONE)
        return SEVERITY_INFO;
    if (!is_verdict(notice))
        return notice->finding->severity;
    Tone tone = verdict_tone(notice->is.verdict);
    if (notice->is.contested || tone == TONE_CRITICAL)
        return SEVERITY_CRITICAL;
    return tone != TONE_GOOD || notice->unclean ? SEVERITY_WARNING : SEVERITY_INFO;
}

/* The command to run next */

static const char COMMAND_START[] = "`amqtop ";

/* The length of the words that buf_add_readable_word() could have written. */
static size_t shell_words_length(const char *text)
{
    const char *at = text;
    while (*at && !strchr("`\"$&|;<>()\n", *at)) {
        const char *end = *at == '\'' ? strchr(at + 1, '\'') : at + (*at == '\\' && at[1]);
        if (!end)
            break;
        at = end + 1;
    }
    return (size_t)(at - text);
}

/* Advice may name a destination, and a client can give that a name which looks like a command. */
static bool quotes_a_command(const Finding *finding)
{
    FOR_EACH (const char *, line, finding->evidence)
        if (strstr(*line, COMMAND_START))
            return true;
    return strstr(finding->subject, COMMAND_START) || strstr(finding->summary, COMMAND_START);
}

static const char *advised_command(Arena *arena, const Finding *finding)
{
    const char *advice = finding ? finding_advice(arena, finding) : NULL;
    const char *start = advice ? strstr(advice, COMMAND_START) : NULL;
    if (!start || quotes_a_command(finding))
        return NULL;
    size_t length = shell_words_length(++start);
    return start[length] == '`' ? arena_strndup(arena, start, length) : NULL;
}

static const char *next_command(const Context *context)
{
    const Notice *notice = context->notice;
    const Snapshot *snapshot = context->snapshot;
    if (notice->is_test || notice->change == CHANGE_GONE)
        return NULL;
    const char *advised = advised_command(context->arena, notice->finding), *name = "status";
    if (advised)
        return advised;
    if (!is_verdict(notice) || notice->finding)
        name = "review";
    else if (snapshot->verdict == VERDICT_SPLIT_BRAIN && snapshot->contested != NO &&
             !snapshot->single)
        name = "contain";
    else if (snapshot->verdict == VERDICT_UNKNOWN)
        name = "doctor";
    const char *selection = context->pair->selection;
    return arena_printf(context->arena, "amqtop %s%s", name, selection ? selection : "");
}

/* Words */

/* Follows the pair's name. It has only amqtop's own words, so it needs no escaping. */
static const char *headline(const Context *context)
{
    static const char *const CHANGES[] = {
        [CHANGE_NEW] = "is raised", [CHANGE_WORSE] = "is worse", [CHANGE_GONE] = "is gone"};
    const Notice *notice = context->notice;
    if (notice->is_test)
        return "test notice";
    if (!is_verdict(notice))
        return arena_printf(context->arena, "%s %s", notice->finding->id, CHANGES[notice->change]);
    VerdictState was = notice->was, is = notice->is;
    bool is_split = is.verdict == VERDICT_SPLIT_BRAIN;
    return arena_printf(context->arena, "%s%s%s", verdict_name(is.verdict),
                        verdict_state_is_takeover(was, is)  ? " after a failover"
                        : verdict_state_is_restart(was, is) ? " after a restart"
                                                            : "",
                        is.contested && !is_split        ? ", and the store is contested"
                        : was.contested && !is.contested ? "; the store is no longer contested"
                                                         : "");
}

static const char *verdict_summary(const Context *context)
{
    const Notice *notice = context->notice;
    const Snapshot *snapshot = context->snapshot;
    VerdictState was = notice->was, is = notice->is;
    if (notice->is_test)
        return arena_printf(context->arena, "amqtop doctor sent this as a test. The verdict is %s",
                            verdict_name(snapshot->verdict));
    if (verdict_state_is_takeover(was, is))
        return arena_printf(context->arena, "%s took over from %s%s. Now %s",
                            snapshot->brokers[is.active].name, snapshot->brokers[was.active].name,
                            notice->unclean ? ", which did not stop cleanly" : "",
                            snapshot->reason);
    if (verdict_state_is_restart(was, is))
        return arena_printf(context->arena, "%s was restarted. Now %s",
                            snapshot->brokers[is.active].name, snapshot->reason);
    return snapshot->reason;
}

static const char *summary(const Context *context)
{
    const Notice *notice = context->notice;
    if (is_verdict(notice))
        return verdict_summary(context);
    Number others = (Number)notice->other_subjects.count;
    return arena_printf(context->arena, "%s%s%s", notice->change == CHANGE_GONE ? "It was: " : "",
                        notice->finding->summary,
                        others
                            ? arena_printf(context->arena, " (and %s like it)",
                                           format_plural(context->arena, others, "other finding"))
                            : "");
}

/* The text for a chat
 *
 * Slack and Mattermost have different markup, and Slack has no escape for most of it. Neither
 * formats code, or looks for an @mention in it, so all that is not amqtop's own goes there. Both
 * read <...> as a link or a mention even in code, so it is escaped. */

/* `in_block` is false for inline code, which a single backquote ends. False if the text was cut. */
static bool add_code(Buf *out, Arena *arena, const char *text, bool in_block)
{
    size_t limit = out->length + LINE_LIMIT;
    for (const char *at = text_clean(arena, text); *at;) {
        if (out->length >= limit) {
            buf_add_text(out, "...");
            return false;
        }
        const char *start = at;
        uint32_t code = utf8_next(&at);
        if (code == '&' || code == '<' || code == '>')
            buf_add_text(out, code == '&' ? "&amp;" : code == '<' ? "&lt;" : "&gt;");
        else if (code == '`' && (!in_block || *at == '`'))
            buf_add_text(out, "\\x60");
        else
            buf_add(out, start, (size_t)(at - start));
    }
    return true;
}

/* A command that is cut short may be another command, so it is left out. */
static void add_command(Buf *out, Arena *arena, const char *command)
{
    Buf line = {0};
    if (command && add_code(&line, arena, command, true))
        buf_printf(out, "\nNext: %s", buf_text(&line));
    buf_free(&line);
}

static const char *chat_text(const Context *context, const char *command)
{
    Arena *arena = context->arena;
    const Notice *notice = context->notice;
    char time[32] = "";
    struct tm utc;
    if (gmtime_r(&(time_t){context->snapshot->wall_at / SECOND}, &utc))
        strftime(time, sizeof time, "%Y-%m-%d %H:%M:%S UTC", &utc);
    Buf text = {0};
    buf_printf(&text, "%s: `", format_upper(arena, severity_name(notice_severity(notice))));
    add_code(&text, arena, context->pair->name, false);
    buf_printf(&text, "` %s (%s)\n```\n", headline(context), time);
    add_code(&text, arena, summary(context), true);
    const char *advice = notice->finding ? finding_advice(arena, notice->finding) : NULL;
    /* The lines after the first are an XML example. */
    if (advice && *advice) {
        buf_add_text(&text, "\n");
        add_code(&text, arena, arena_strndup(arena, advice, strcspn(advice, "\n")), true);
    }
    add_command(&text, arena, command);
    buf_add_text(&text, "\n```");
    return buf_finish(&text, arena);
}

/* JSON */

static const char *notice_id(const Context *context, const char *title)
{
    const Finding *finding = context->notice->finding;
    const char *text = arena_printf(context->arena, "%s\n%s\n%s", context->pair->name, title,
                                    finding ? finding->subject : "");
    return arena_printf(context->arena, "%" PRId64 "-%08lx", context->snapshot->wall_at,
                        crc32_z(0, (const Bytef *)text, strlen(text)));
}

static void put_verdict(JsonOut *json, const Context *context)
{
    const Snapshot *snapshot = context->snapshot;
    const Notice *notice = context->notice;
    bool has_previous = is_verdict(notice) && !notice->is_first;
    json_put_text(json, "verdict", verdict_name(snapshot->verdict));
    json_put_text(json, "reason", snapshot->reason);
    json_put_flag(json, "contested", snapshot->contested);
    json_begin_array(json, "active");
    for (size_t i = 0; i < BROKER_COUNT(snapshot); i++)
        if (snapshot->brokers[i].role == ROLE_ACTIVE)
            json_put_text(json, NULL, snapshot->brokers[i].name);
    json_end_array(json);
    json_put_text(json, "previous_verdict",
                  has_previous ? verdict_name(notice->was.verdict) : NULL);
    json_put_text(json, "took_over_from",
                  has_previous && verdict_state_is_takeover(notice->was, notice->is)
                      ? snapshot->brokers[notice->was.active].name
                      : NULL);
}

static void put_finding(JsonOut *json, const Notice *notice)
{
    if (notice->finding) {
        Finding finding = *notice->finding;
        finding.change = notice->change;
        json_put_finding(json, "finding", &finding);
    } else {
        json_put_null(json, "finding");
    }
    Strings others = notice->other_subjects;
    json_put_number(json, "others", (Number)others.count);
    others.count = MIN(others.count, SUBJECTS_LIMIT);
    json_put_texts(json, "other_subjects", others);
}

Outgoing notice_format(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                       const Notice *notice)
{
    Context context = {arena, pair, snapshot, notice};
    const char *command = next_command(&context);
    const char *title = arena_printf(arena, "%s: %s", headline(&context), summary(&context));
    JsonOut json = {0};
    json_begin_object(&json, NULL);
    json_put_number(&json, "schema", 1);
    json_put_text(&json, "event", is_verdict(notice) ? "verdict" : "finding");
    json_put_text(&json, "id", notice_id(&context, title));
    json_put_time(&json, "at", snapshot->wall_at);
    json_put_text(&json, "pair", pair->name);
    json_put_text(&json, "severity", severity_name(notice_severity(notice)));
    put_verdict(&json, &context);
    put_finding(&json, notice);
    json_put_text(&json, "command", command);
    json_put_flag(&json, "test", tristate(notice->is_test));
    json_end_object(&json);
    return (Outgoing){buf_finish(&json.text, arena), chat_text(&context, command), title,
                      snapshot->wall_at,
                      .urgent = is_verdict(notice) && notice->is.verdict == VERDICT_SPLIT_BRAIN};
}
