#include "probes/checks/doctor/doctor_check.h"

#include <string.h>

#include "probes/base/buf.h"

void exam_report(const DoctorCheck *exam, Condition condition, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    exam->item->condition = condition;
    exam->item->detail = arena_vprintf(exam->arena, format, args);
    va_end(args);
}

void exam_mend(const DoctorCheck *exam, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    exam->item->fix = arena_vprintf(exam->arena, format, args);
    va_end(args);
}

void exam_mend_config(const DoctorCheck *exam, const char *line)
{
    exam_mend(exam, "set `%s` under [broker %s]", line, exam->broker->name);
}

/* A directory's names may be DOMAIN\user, or have spaces. */
static const char *sudoers_word(Arena *arena, const char *name)
{
    Buf word = {0};
    for (const char *at = name; *at; at++)
        buf_printf(&word, "%s%c", strchr("!=:,()\\ ", *at) ? "\\" : "", *at);
    return buf_finish(&word, arena);
}

void exam_mend_by_sudo(const DoctorCheck *exam)
{
    const BrokerConfig *config = exam->c->config;
    const ProcessTable *table = exam->c->table;
    const char *found = table->installation ? table->installation->account : NULL;
    const char *account = config->sudo_user ? config->sudo_user : found;
    if (table->sudo_user && found && strcmp(found, table->sudo_user) != 0) {
        exam_mend_config(exam, arena_printf(exam->arena, "sudo_user = %s", found));
        return;
    }
    if (table->sudo_user || (table->own && table->own->id->uid == table->uid)) {
        exam_mend(exam, "give %s the permission on %s", table->user, config->name);
        return;
    }
    exam->item->sudoers = arena_printf(exam->arena, "%s ALL=(%s) NOPASSWD: /bin/sh",
                                       sudoers_word(exam->arena, table->user),
                                       account ? sudoers_word(exam->arena, account) : "ACCOUNT");
    const char *keys = !account && config->sudo ? "`sudo_user = ACCOUNT` (the broker's user)"
                       : !account     ? "`sudo = yes` and `sudo_user = ACCOUNT` (the broker's user)"
                       : config->sudo ? NULL
                                      : "`sudo = yes`";
    exam_mend(exam, "add the sudoers line on %s with `visudo -f /etc/sudoers.d/amqtop`%s",
              config->name,
              keys ? arena_printf(exam->arena, ", and set %s under [broker %s]", keys, config->name)
                   : "");
}
