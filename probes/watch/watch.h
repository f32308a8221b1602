/* Watches a pair on background threads. One thread calls these; none waits for the network. */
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
    bool reviewing;   /* this is `amqtop review`: the next compares its findings with this one's */
    bool ask_ssh;     /* somebody can answer a prompt for a passphrase or password */
    bool ask_jolokia; /* and for a login, after a 401 */
} WatchOptions;

/* Borrows `pair` until watch_stop(), which returns promptly, cancels every job and frees it. */
Watch *watch_start(const PairConfig *pair, WatchOptions options);
void watch_stop(Watch *watch);

/* Rung when there is a new observation, question or job result. The caller clears it, and then
 * looks. Evidence ages without any ring, so the console also looks each second. */
Wakeup watch_wakeup(const Watch *watch);

/* The pair as of now. Cheap; never NULL; the caller releases it. Its timeline and review may be
 * a moment older; with `once`, it is settled only when it has its own and is in the history. */
const Snapshot *watch_snapshot(Watch *watch);

/* Polls everything now. */
void watch_poll_now(Watch *watch);

/* Says which figures of the destinations are on the screen. The others are read only now and then.
 */
void watch_set_detail(Watch *watch, Detail detail);

/* Puts a line about an action in the timeline and the history. Copies `text`. Thread-safe. */
void watch_note_action(Watch *watch, const char *text);

/* False while an SSH login that is expected to prompt has not ended. Until then the console stays
 * on the plain terminal. */
bool watch_prompts_done(Watch *watch);

/* The question that waits for an answer, or NULL. The caller releases it. */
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
