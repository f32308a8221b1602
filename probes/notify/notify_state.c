#include "probes/notify/notify_state.h"

#include <inttypes.h>
#include <math.h>

#include "probes/base/str.h"
#include "probes/base/versioned.h"

enum { NOTICES_VERSION = 1 };

static const char *const OUTBOX_KEYS[NOTICE_EVENTS] = {
    [NOTICE_VERDICT] = "verdicts", [NOTICE_FINDING] = "findings"};

NotifyState notify_state_new(void)
{
    return (NotifyState){.verdicts = verdict_tracker_new()};
}

void notify_state_free(NotifyState *state)
{
    finding_tracker_free(&state->findings);
    for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
        for (NoticeEvent event = 0; event < NOTICE_EVENTS; event++)
            outbox_free(&state->outboxes[receiver][event]);
}

Notices notify_state_update(NotifyState *state, const Snapshot *snapshot, Arena *arena)
{
    Notices notices = {0};
    Notice notice;
    VerdictState before = state->verdicts.reported;
    if (verdict_tracker_update(&state->verdicts, snapshot, &notice))
        *ARRAY_PUSH(arena, notices) = notice;
    finding_tracker_update(&state->findings, &state->verdicts, snapshot, arena, &notices);
    state->unsaved |=
        state->findings.changed || !verdict_state_equal(before, state->verdicts.reported);
    state->findings.changed = false;
    return notices;
}

/* Writing */

static void put_verdict(JsonOut *json, VerdictState reported, const PairConfig *pair)
{
    json_put_text(json, "verdict", verdict_name(reported.verdict));
    json_put_flag(json, "contested", tristate(reported.contested));
    json_put_text(json, "active",
                  reported.active != NO_BROKER ? pair->brokers[reported.active].name : NULL);
    json_put_number(json, "pid", reported.pid);
}

static void put_finding(Arena *arena, JsonOut *json, const Finding *finding)
{
    json_begin_object(json, NULL);
    json_put_text(json, "id", finding->id);
    json_put_text(json, "subject", finding->subject);
    json_put_text(json, "severity", severity_name(finding->severity));
    json_put_text(json, "summary", finding->summary);
    if (isfinite(finding->measure))
        json_put_literal(json, "measure", arena_printf(arena, "%.17g", finding->measure));
    json_end_object(json);
}

static void put_outbox(JsonOut *json, const char *key, const Outbox *outbox)
{
    json_begin_array(json, key);
    FOR_EACH (Outgoing *const, each, outbox->waiting) {
        const Outgoing *notice = *each;
        json_begin_object(json, NULL);
        json_put_number(json, "at", notice->at);
        json_put_text(json, "title", notice->title);
        json_put_flag(json, "urgent", tristate(notice->urgent));
        json_put_flag(json, "overtaken", tristate(notice->overtaken));
        json_put_text(json, "json", notice->json);
        json_put_text(json, "text", notice->text);
        json_end_object(json);
    }
    json_end_array(json);
}

char *notify_state_text(Arena *arena, const NotifyState *state, const PairConfig *pair)
{
    /* A subject must be read back as it was, even if it is not UTF-8. */
    JsonOut json = {.multiline_depth = 2, .keeps_bytes = true};
    versioned_begin(&json, NOTICES_VERSION);
    if (state->verdicts.has_reported)
        put_verdict(&json, state->verdicts.reported, pair);
    json_begin_array(&json, "findings");
    FOR_EACH (const TrackedFinding, tracked, state->findings.findings)
        if (tracked->is_reported)
            put_finding(arena, &json, &tracked->finding);
    json_end_array(&json);
    for (Receiver receiver = 0; receiver < RECEIVERS; receiver++) {
        json_begin_object(&json, receiver_key(receiver));
        for (NoticeEvent event = 0; event < NOTICE_EVENTS; event++)
            put_outbox(&json, OUTBOX_KEYS[event], &state->outboxes[receiver][event]);
        json_end_object(&json);
    }
    return versioned_finish(&json, arena);
}

/* Reading. An item that lacks a member is skipped. */

static const cJSON *first_item(const cJSON *object, const char *key)
{
    const cJSON *array = json_get(object, key);
    return array ? array->child : NULL;
}

static void read_verdict(VerdictTracker *tracker, const cJSON *root, const PairConfig *pair)
{
    VerdictState *reported = &tracker->reported;
    for (Verdict verdict = VERDICT_UNKNOWN; verdict <= VERDICT_SINGLE; verdict++)
        if (str_equal(json_get_text(root, "verdict"), verdict_name(verdict))) {
            reported->verdict = verdict;
            reported->contested = json_get_flag(root, "contested") == YES;
            tracker->has_reported = true;
        }
    for (size_t i = 0; i < BROKER_COUNT(pair) && tracker->has_reported; i++)
        if (str_equal(json_get_text(root, "active"), pair->brokers[i].name)) {
            reported->active = i;
            reported->pid = json_get_number(root, "pid");
        }
}

static Findings read_findings(Arena *arena, const cJSON *root)
{
    Findings findings = {0};
    for (const cJSON *item = first_item(root, "findings"); item; item = item->next) {
        Finding finding = {json_get_text(item, "id"), json_get_text(item, "subject"),
                           .summary = json_get_text(item, "summary"),
                           .measure = cJSON_GetNumberValue(json_get(item, "measure"))};
        for (Severity severity = SEVERITY_INFO; severity <= SEVERITY_CRITICAL; severity++)
            if (str_equal(json_get_text(item, "severity"), severity_name(severity)))
                finding.severity = severity;
        if (finding.id && finding.subject && finding.summary)
            *ARRAY_PUSH(arena, findings) = finding;
    }
    return findings;
}

static void read_outbox(Outbox *outbox, const cJSON *first)
{
    for (const cJSON *item = first; item; item = item->next) {
        Outgoing notice = {json_get_text(item, "json"),
                           json_get_text(item, "text"),
                           json_get_text(item, "title"),
                           json_get_number(item, "at"),
                           .urgent = json_get_flag(item, "urgent") == YES,
                           .overtaken = json_get_flag(item, "overtaken") == YES};
        if (notice.json && json_span_is_object(json_span(notice.json)) && notice.text &&
            notice.title && known(notice.at))
            outbox_add(outbox, &notice);
    }
}

bool notify_state_parse(NotifyState *state, const PairConfig *pair, const char *text, Error *error)
{
    Arena *arena = arena_new();
    Versioned file = versioned_parse(arena, text, NOTICES_VERSION);
    if (file.root) {
        read_verdict(&state->verdicts, file.root, pair);
        finding_tracker_restore(&state->findings, read_findings(arena, file.root));
        for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
            for (NoticeEvent event = 0; event < NOTICE_EVENTS; event++)
                read_outbox(
                    &state->outboxes[receiver][event],
                    first_item(json_get(file.root, receiver_key(receiver)), OUTBOX_KEYS[event]));
    } else if (file.version > NOTICES_VERSION) {
        error_set(error, ERROR_MALFORMED, "has version %" PRId64 ", from a later release",
                  file.version);
    } else {
        error_set(error, ERROR_MALFORMED, "is damaged or unreadable");
    }
    bool parsed = file.root;
    arena_free(arena);
    return parsed;
}
