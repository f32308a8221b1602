#include "probes/model/doctor.h"

static const struct {
    const char *name;
    Tone tone;
    Tristate works;
    int exit_code;
} CONDITIONS[] = {
    [CONDITION_WORKS] = {"ok", TONE_GOOD, YES, EXIT_OK},
    [CONDITION_UNTRIED] = {"untried", TONE_PLAIN, TRI_UNKNOWN, EXIT_OK},
    [CONDITION_NOTE] = {"note", TONE_PLAIN, NO, EXIT_OK},
    [CONDITION_WARNING] = {"warning", TONE_WARNING, NO, EXIT_WARNING},
    [CONDITION_UNREACHABLE] = {"unseen", TONE_UNKNOWN, NO, EXIT_UNKNOWN},
    [CONDITION_CRITICAL] = {"critical", TONE_CRITICAL, NO, EXIT_CRITICAL},
};

const char *condition_name(Condition condition)
{
    return CONDITIONS[condition].name;
}

Tone condition_tone(Condition condition)
{
    return CONDITIONS[condition].tone;
}

Tristate condition_works(Condition condition)
{
    return CONDITIONS[condition].works;
}

int doctor_exit_code(const DoctorReport *report)
{
    Condition worst = CONDITION_WORKS;
    FOR_EACH (const DoctorItem, item, report->items)
        worst = item->condition > worst ? item->condition : worst;
    return CONDITIONS[worst].exit_code;
}
