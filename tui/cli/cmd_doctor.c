#include "probes/base/shared.h"
#include "probes/notify/receiver.h"
#include "tui/cli/commands.h"
#include "views/output/doctor.h"
#include "views/output/notice_json.h"

static DoctorItem check_receiver(Arena *arena, const PairConfig *pair, const Snapshot *snapshot,
                                 Receiver receiver, bool sends)
{
    DoctorItem item = {receiver_key(receiver), .condition = CONDITION_UNTRIED,
                       .detail = "amqtop doctor --notify sends it a test notice"};
    if (!sends)
        return item;
    Notice test = {NOTICE_VERDICT, .is_first = true, .is_test = true};
    Outgoing notice = notice_format(arena, pair, snapshot, &test);
    Error error = {0};
    if (receiver_send(pair, receiver, outgoing_line(arena, &notice, notice.at), NULL, &error)) {
        item.condition = CONDITION_WORKS;
        item.detail = "it took the test notice";
        return item;
    }
    item.condition = CONDITION_CRITICAL;
    item.detail = arena_strdup(arena, error.text);
    item.impact = "the notices of amqtop watch";
    item.fix = arena_printf(arena, "correct %s, or repair what it leads to", item.id);
    return item;
}

/* Takes over the reference to `report`. */
static const DoctorReport *with_receivers(const DoctorReport *report, const PairConfig *pair,
                                          const Snapshot *snapshot, bool sends)
{
    DoctorReport *longer = SHARED_NEW(DoctorReport);
    Arena *arena = shared_arena(longer);
    *longer = *(const DoctorReport *)shared_adopt(longer, report);
    longer->items.capacity = 0;
    for (Receiver receiver = 0; receiver < RECEIVERS; receiver++)
        if (receiver_is_set(pair, receiver))
            *ARRAY_PUSH(arena, longer->items) =
                check_receiver(arena, pair, snapshot, receiver, sends);
    return longer;
}

int command_doctor(const Args *args, const PairConfig *pair)
{
    if (args->notify && !receiver_any_is_set(pair))
        return command_fail("--notify needs a receiver; set notify_command or notify_url");
    const Snapshot *snapshot = NULL;
    Watch *watch = command_poll_pair(pair, &snapshot);
    const DoctorReport *report = watch_doctor(watch, snapshot);
    Arena *arena = arena_new();
    ActionReadinessList actions = readiness_of_actions(arena, pair, watch);
    report = with_receivers(report, pair, snapshot, args->notify);
    (args->json ? doctor_print_json : doctor_print_text)(stdout, report, actions);
    arena_free(arena);
    int code = doctor_exit_code(report);
    shared_release(report);
    shared_release(snapshot);
    watch_stop(watch);
    return code;
}
