#include "probes/watch/watch.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "probes/base/str.h"
#include "probes/checks/doctor/doctor.h"
#include "probes/watch/recorder.h"

struct Watch {
    ObservationStore observations;
    Wakeup stop;
    Questions *questions;
    BrokerLinks links[PAIR_SIZE];
    Worker *workers[PAIR_SIZE][PROBE_COUNT];
    Recorder *recorder;
    JobList jobs;
};

static bool same_login(const LoginConfig *a, const LoginConfig *b)
{
    return str_equal(a->user, b->user) && str_equal(a->password, b->password) &&
           str_equal(a->password_env, b->password_env) &&
           str_equal(a->password_command, b->password_command);
}

/* Brokers with the same credentials share one BrokerLogin, so that the operator is asked once. */
static BrokerLogin *open_login(const Watch *watch, const BrokerConfig *config, Asker asker)
{
    const BrokerLinks *first = &watch->links[0];
    return first->login && same_login(&first->config->login, &config->login)
               ? first->login
               : broker_login_new(&config->login, asker);
}

static void close_links(Watch *watch)
{
    for (size_t i = 0; i < BROKER_COUNT(watch->observations.pair); i++) {
        const BrokerLinks *links = &watch->links[i];
        if (i == 0 || links->login != watch->links[0].login)
            broker_login_free(links->login);
        ssh_free(links->ssh);
    }
}

static void open_links(Watch *watch, size_t index, WatchOptions options)
{
    const BrokerConfig *config = &watch->observations.pair->brokers[index];
    Asker asker = questions_asker(watch->questions), nobody = {0};
    BrokerLinks *links = &watch->links[index];
    links->config = config;
    links->index = index;
    links->may_prompt = config->ssh && options.ask_ssh;
    if (config->ssh)
        links->ssh = ssh_new(config, options.ask_ssh ? asker : nobody);
    if (config->jolokia)
        links->login = open_login(
            watch, config,
            options.ask_jolokia ? observations_login_asker(&watch->observations, asker) : nobody);
    if (options.unattended && links->ssh)
        ssh_set_unattended(links->ssh);
    if (options.unattended && links->login && (index == 0 || links->login != watch->links[0].login))
        broker_login_set_unattended(links->login);
}

Watch *watch_start(const PairConfig *pair, WatchOptions options)
{
    Watch *watch = xcalloc(1, sizeof *watch);
    observations_init(&watch->observations, pair);
    watch->observations.reviewing = options.reviewing;
    watch->observations.unattended = options.unattended;
    watch->observations.shows_clients = options.clients;
    watch->stop = wakeup_open();
    watch->questions = questions_new(watch->observations.news);
    for (size_t i = 0; i < BROKER_COUNT(pair); i++) {
        open_links(watch, i, options);
        for (Probe probe = 0; probe < PROBE_COUNT; probe++)
            watch->workers[i][probe] = worker_start(probe, &watch->links[i], &watch->observations,
                                                    &watch->stop, options.once);
    }
    watch->recorder = recorder_start(&watch->observations, watch->links, &watch->stop, options.once,
                                     options.reviewing);
    watch->jobs = (JobList){&watch->observations, watch->links, .recorder = watch->recorder};
    return watch;
}

void watch_stop(Watch *watch)
{
    wakeup_signal(watch->stop);
    questions_close(watch->questions);
    job_list_stop(&watch->jobs);
    for (size_t i = 0; i < BROKER_COUNT(watch->observations.pair); i++)
        for (size_t probe = 0; probe < PROBE_COUNT; probe++)
            worker_join(watch->workers[i][probe]);
    recorder_join(watch->recorder);
    close_links(watch);
    questions_free(watch->questions);
    observations_destroy(&watch->observations);
    wakeup_close(watch->stop);
    free(watch);
}

Wakeup watch_wakeup(const Watch *watch)
{
    return watch->observations.news;
}

const Snapshot *watch_snapshot(Watch *watch)
{
    return recorder_snapshot(watch->recorder, true);
}

static void poll_now(Watch *watch)
{
    observations_wake_all(&watch->observations);
}

void watch_refresh(Watch *watch)
{
    for (const BrokerLinks *links = watch->links; links < watch->links + PAIR_SIZE; links++) {
        if (links->ssh)
            ssh_retry_login(links->ssh);
        if (links->login)
            broker_login_retry(links->login);
    }
    poll_now(watch);
}

void watch_set_detail(Watch *watch, Detail detail, bool shows_clients)
{
    bool showed_clients = atomic_exchange(&watch->observations.shows_clients, shows_clients);
    if (atomic_exchange(&watch->observations.shown_detail, detail) >= detail &&
        showed_clients >= shows_clients)
        return;
    /* An empty update wakes the probes that are now due. */
    observations_begin_update(&watch->observations, 0);
    observations_end_update(&watch->observations);
}

void watch_note_action(Watch *watch, size_t broker, const char *text)
{
    recorder_add_event(watch->recorder,
                       event_new(EVENT_ACTION, FROM_AMQTOP, broker, clock_wall(), text));
}

bool watch_prompts_done(Watch *watch)
{
    return !watch->links[0].may_prompt && !watch->links[1].may_prompt;
}

const Question *watch_question(Watch *watch)
{
    return questions_first(watch->questions);
}

void watch_answer(Watch *watch, const Question *question, const char *answer)
{
    questions_answer(watch->questions, question, answer);
}

Job *watch_start_job(Watch *watch, JobRequest request)
{
    return job_list_start(&watch->jobs, request);
}

const DoctorReport *watch_doctor(Watch *watch, const Snapshot *snapshot)
{
    Observations observed[PAIR_SIZE];
    observations_copy(&watch->observations, observed);
    const DoctorReport *report = doctor_run(watch->observations.pair, snapshot, observed);
    observations_release(observed);
    return report;
}

const BrokerLinks *watch_links(const Watch *watch)
{
    return watch->links;
}

ObservationStore *watch_observations(Watch *watch)
{
    return &watch->observations;
}
