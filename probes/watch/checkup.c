#include "probes/watch/checkup.h"

#include "probes/checks/doctor/doctor.h"
#include "probes/watch/inside.h"

const Checkup *watch_checkup(Watch *watch, const Snapshot *snapshot)
{
    Observations seen[PAIR_SIZE];
    board_copy(&watch->board, seen);
    const Checkup *checkup = checkup_run(watch->board.pair, snapshot, seen);
    observations_release(seen);
    return checkup;
}
