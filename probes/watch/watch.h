/* Polls one pair on background threads, for the console, a command or an action.
 *
 * Each broker has a worker thread for each probe (worker.h), so a hung mount or a stopped JVM
 * delays only the probe that touches it. The workers publish their latest results in the
 * observation store (observation_store.h). watch_snapshot() judges those results at the time of
 * the call, so evidence expires even when nothing new arrives. The recorder thread (recorder.h)
 * adds the slower parts: the timeline, the findings and the history. A job (job.h) does slow
 * work on demand. An action uses refresh.h to wait for observations that are newer than its
 * request. docs/internals/threads.md lists the locks.
 *
 * Unless a comment says otherwise, only the thread that started the watch calls these functions.
 * None of them waits for the network. */
#ifndef AMQTOP_WATCH_WATCH_H
#define AMQTOP_WATCH_WATCH_H

#include "probes/base/wait.h"
#include "probes/config/pair.h"
#include "probes/model/doctor.h"
#include "probes/model/snapshot.h"
#include "probes/watch/job.h"
#include "probes/watch/questions.h"

typedef struct Watch Watch;

typedef struct {
    bool once;        /* for a command: read the lists once; the first settled snapshot is final */
    bool reviewing;   /* for `amqtop review`: save the findings for the next review to compare */
    bool clients;     /* for `amqtop clients`: read every client, twice for the rates */
    bool ask_ssh;     /* the operator can be prompted for an SSH passphrase or password */
    bool ask_jolokia; /* the operator can be prompted for a Jolokia login after a 401 */
    /* Nobody would start amqtop again, so a refused login is retried, slowly. Nobody looks at the
     * lists, so long ones are read less often. */
    bool unattended;
} WatchOptions;

/* Borrows `pair` until watch_stop(), which returns promptly, and cancels and frees every job. */
Watch *watch_start(const PairConfig *pair, WatchOptions options);
void watch_stop(Watch *watch);

/* Signalled when there is a new observation, question or job result. The caller clears it before
 * reading. Evidence expires without a signal, so the console also takes a snapshot every second. */
Wakeup watch_wakeup(const Watch *watch);

/* Gives the current state of the pair, which the caller releases. Cheap, never NULL, and
 * thread-safe. The timeline and the review may be slightly older than the rest. With `once`, a
 * snapshot is settled only when it has its own review and has been saved in the history. */
const Snapshot *watch_snapshot(Watch *watch);

/* Runs every probe now, at the operator's request. A login that was refused or declined is also
 * asked for again. */
void watch_refresh(Watch *watch);

/* Says which attributes of the destinations are on the screen, and whether the clients are. The
 * other attributes are read less often, and clients only for a check that needs them. */
void watch_set_detail(Watch *watch, Detail detail, bool shows_clients);

/* Adds a line about an action to the timeline and the history. `broker` is the broker that the
 * action has stopped, or else WHOLE_PAIR. Copies `text`. Thread-safe. */
void watch_note_action(Watch *watch, size_t broker, const char *text);

/* False while an SSH login that is expected to prompt is still in progress. The console stays on
 * the plain terminal until then. */
bool watch_prompts_done(Watch *watch);

/* Gives the question that is waiting for an answer, or NULL. The caller releases it.
 * Thread-safe. */
const Question *watch_question(Watch *watch);

/* Copies `answer`; NULL declines. Does nothing if the question has been withdrawn. */
void watch_answer(Watch *watch, const Question *question, const char *answer);

/* Starts the job on a thread of its own. The watch's wakeup is signalled at each new result. */
Job *watch_start_job(Watch *watch, JobRequest request);

/* Runs the checks of `amqtop doctor` on what has been observed so far. `snapshot` is the watch's
 * latest. Never NULL; the caller releases the report. */
const DoctorReport *watch_doctor(Watch *watch, const Snapshot *snapshot);

/* For actions, on any thread. There is one BrokerLinks for each broker. */
const struct BrokerLinks *watch_links(const Watch *watch);
struct ObservationStore *watch_observations(Watch *watch);

#endif
