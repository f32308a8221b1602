#include "probes/watch/checkup.h"

#include "probes/checks/doctor/doctor.h"
#include "probes/watch/inside.h"

const DoctorReport *watch_doctor(Watch *watch, const Snapshot *snapshot)
{
    Observations observed[PAIR_SIZE];
    board_copy(&watch->board, observed);
    const DoctorReport *report = doctor_run(watch->board.pair, snapshot, observed);
    observations_release(observed);
    return report;
}
