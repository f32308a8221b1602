/* The links of a checkup: SSH, sudo and Jolokia. */
#include "probes/checks/doctor/doctor_check.h"

static const char *ssh_mend(ErrorKind kind)
{
    if (kind == ERROR_LOGIN)
        return "add your key to that user's authorized_keys, or correct `ssh` or `ssh_key`";
    if (kind == ERROR_UNTRUSTED)
        return "verify the host's key and record it, by logging in once with ssh; or correct "
               "`known_hosts`";
    return "see that plain ssh reaches that host and runs a command, or correct `ssh`";
}

void exam_ssh(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (c->table) {
        exam_report(exam, CONDITION_WORKS, "logged in to %s", c->config->ssh);
    } else if (!c->config->ssh) {
        exam_report(exam, c->stats ? CONDITION_WARNING : CONDITION_UNREACHABLE, "not configured");
        exam_mend_config(exam, "ssh = USER@HOST");
    } else {
        const Error *error = c->observed->table ? &c->observed->table->reading.error : NULL;
        exam_report(exam, c->stats ? CONDITION_CRITICAL : CONDITION_UNREACHABLE, "%s",
                    error && error->kind ? error->text : "no answer");
        exam_mend(exam, "%s under [broker %s]", ssh_mend(error ? error->kind : ERROR_TIMEOUT),
                  c->config->name);
    }
}

void exam_sudo(const DoctorCheck *exam)
{
    const ProcessTable *table = exam->c->table;
    if (table->sudo_user) {
        exam_report(exam, CONDITION_WORKS, "looks as %s", table->sudo_user);
    } else if (!exam->c->config->sudo) {
        exam_report(exam, CONDITION_UNTRIED, "not configured; looks as %s", table->user);
    } else if (table->own && table->own->id->uid == table->uid && !table->sudo_problem) {
        exam_report(exam, CONDITION_UNTRIED, "not needed: %s runs the broker", table->user);
    } else {
        exam_report(exam, CONDITION_WARNING, "looks only as %s: %s", table->user,
                    table->sudo_problem ? table->sudo_problem : "the broker's user is not known");
        exam_mend_by_sudo(exam);
    }
}

static ErrorKind stats_error(const BrokerFacts *c)
{
    return c->observed->stats ? c->observed->stats->reading.error.kind : ERROR_NONE;
}

static const char *jolokia_mend(ErrorKind kind)
{
    if (kind == ERROR_UNTRUSTED)
        return "set `ca_file` to the certificate that signed Jolokia's";
    if (kind == ERROR_FORBIDDEN)
        return "allow this client in jolokia-access.xml on the broker, or correct `jolokia`";
    return "import jetty.xml in activemq.xml, or set `jolokia = http://HOST:PORT/api/jolokia`";
}

static void report_answer(const DoctorCheck *exam, const BrokerStats *stats)
{
    if (stats->product == PRODUCT_CLASSIC) {
        exam_report(exam, CONDITION_WORKS, "answers, for ActiveMQ %s",
                    stats->version ? stats->version : "Classic");
    } else if (stats->product == PRODUCT_NONE && exam->broker->role != ROLE_ACTIVE) {
        exam_report(exam, CONDITION_UNTRIED, "answers, but has no broker MBean just now");
    } else {
        exam_report(exam, CONDITION_CRITICAL, "answers, but shows no ActiveMQ Classic broker");
        exam_mend(exam, "set useJmx=\"true\" on <broker> in activemq.xml, or correct `jolokia`");
    }
}

static void report_silence(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    Role role = exam->broker->role;
    ErrorKind kind = stats_error(c);
    if (kind == ERROR_LOGIN) {
        exam_report(exam, CONDITION_WORKS, "answers, and wants a login");
    } else if (!c->table && c->config->jolokia_via == JOLOKIA_VIA_SSH) {
        exam_report(exam, CONDITION_UNTRIED, "it needs SSH");
    } else if (kind == ERROR_CLOSED && role != ROLE_ACTIVE && role != ROLE_UNKNOWN) {
        exam_report(exam, CONDITION_UNTRIED, "closed, as a stock one is while its broker is %s",
                    role_name(role));
    } else {
        /* With no role to go by, a closed port may be a standby's. */
        exam_report(exam, role == ROLE_UNKNOWN ? CONDITION_UNREACHABLE : CONDITION_CRITICAL, "%s",
                    kind ? c->observed->stats->reading.error.text : "no answer");
        bool may_wait = kind == ERROR_CLOSED && !c->config->ssh;
        exam_mend(exam, "%s%s under [broker %s]",
                  may_wait
                      ? "a stock standby has no Jolokia, and `ssh` would show it; if it serves, "
                      : "",
                  jolokia_mend(kind), c->config->name);
    }
}

void exam_jolokia(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (!c->config->jolokia) {
        exam_report(exam, CONDITION_WARNING, "not configured");
        exam_mend_config(exam, "jolokia = http://127.0.0.1:8161/api/jolokia");
    } else if (c->foreign_stats) {
        exam_report(exam, CONDITION_CRITICAL, "answers for another JVM");
        exam_mend_config(exam, "jolokia = THIS-BROKER'S-URL");
    } else if (c->stats) {
        report_answer(exam, c->stats);
    } else {
        report_silence(exam);
    }
}

void exam_login(const DoctorCheck *exam)
{
    const BrokerFacts *c = exam->c;
    if (c->stats) {
        exam_report(exam, CONDITION_WORKS, "accepted");
    } else if (stats_error(c) == ERROR_LOGIN) {
        exam_report(exam, CONDITION_CRITICAL, "%s", c->observed->stats->reading.error.text);
        exam_mend(exam, "set `user = NAME` and `password_env = VARIABLE` under [broker %s], %s",
                  c->config->name, "for a login in its jetty-realm.properties or users.properties");
    } else {
        exam_report(exam, CONDITION_UNTRIED, "it needs Jolokia");
    }
}
