#include "probes/model/checkup.h"

static const struct {
    const char *name;
    Tone tone;
    Tristate works;
    int exit_code;
} CONDITIONS[] = {
    [CONDITION_WORKS] = {"ok", TONE_GOOD, YES, EXIT_FINE},
    [CONDITION_UNTRIED] = {"untried", TONE_PLAIN, TRI_UNKNOWN, EXIT_FINE},
    [CONDITION_NOTE] = {"note", TONE_PLAIN, NO, EXIT_FINE},
    [CONDITION_WARNING] = {"warning", TONE_WARNING, NO, EXIT_WARNING},
    [CONDITION_UNSEEN] = {"unseen", TONE_UNKNOWN, NO, EXIT_UNSEEN},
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

int checkup_exit_code(const Checkup *checkup)
{
    Condition worst = CONDITION_WORKS;
    FOR_EACH (const CheckupItem, item, checkup->items)
        worst = item->condition > worst ? item->condition : worst;
    return CONDITIONS[worst].exit_code;
}
