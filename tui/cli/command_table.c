#include "tui/cli/command_table.h"

#include <string.h>

const Command COMMANDS[] = {
    {"status", command_status, "print the state once, and exit by the verdict",
     .example = "status mq-a mq-b --json"},
    {"review", command_review, "run every check, and exit by the worst finding",
     .example = "review --pair prod --markdown"},
    {"doctor", command_doctor, "say what works, and how to mend what does not",
     .example = "doctor mq-a mq-b"},
    {"journal", command_journal, "say what holds each journal file",
     .example = "journal --dir /srv/copy/kahadb", .operand = "[STORE]"},
    {"replay", command_replay, "step through the history, or a bundle",
     .example = "replay --at 03:10", .operand = "[BUNDLE]", .operand_replaces_pair = true},
    {"bundle", command_bundle, "save an incident's evidence as one file",
     .example = "bundle --output incident.amqtop"},
    {0},
};

#define FIELD(kind, field) offsetof(Args, field), OPTION_##kind

const Option OPTIONS[] = {
    {"--config", NULL, "FILE", FIELD(TEXT, config.file),
     .help = "the config file; default: ~/.config/amqtop/config.ini"},
    {"--pair", NULL, "NAME", FIELD(TEXT, config.pair),
     .help = "which pair, if the file has several"},
    {"--hosts", NULL, "HOST,HOST", FIELD(TEXT, config.hosts),
     .help = "two SSH destinations, in place of a file"},
    {"-o", NULL, "[BROKER.]KEY=VALUE", FIELD(LIST, config.overrides),
     .help = "set a key for this run"},
    {"--read-only", NULL, NULL, FIELD(FLAG, config.read_only),
     .help = "allow nothing, whatever the file says"},
    {"--theme", NULL, "NAME", FIELD(TEXT, theme), .help = "the same as -o theme=NAME"},
    {"--json", NULL, NULL, FIELD(FLAG, json), .help = "print JSON"},
    {"--debug-log", NULL, "FILE", FIELD(TEXT, debug_log),
     .help = "log each remote command, request and step"},
    {"--help", "-h", NULL, FIELD(FLAG, help), .help = "print this, or a command's own help"},
    {"--version", "-V", NULL, FIELD(FLAG, version), .help = "print the version"},

    {"--dry-run", NULL, NULL, FIELD(FLAG, request.dry_run),
     .help = "print the plan, and change nothing", .of_actions = true},
    {"--confirm", NULL, "WORD", FIELD(WORD, request.confirm),
     .help = "the word that the plan asks for", .of_actions = true},
    {"--override", NULL, "GUARD", FIELD(LIST, request.overrides),
     .help = "go on although that guard fails; it is audited", .of_actions = true},

    {"--all", NULL, NULL, FIELD(FLAG, all),
     .help = "every pair in the config file, the worst first", .commands = "status or review"},
    {"--prometheus", NULL, NULL, FIELD(FLAG, prometheus),
     .help = "print metrics in Prometheus's text format", .commands = "status"},
    {"--markdown", NULL, NULL, FIELD(FLAG, markdown), .help = "print Markdown",
     .commands = "review"},
    {"--dir", NULL, "PATH", FIELD(TEXT, dir),
     .help = "read a store on this machine, not the pair's", .commands = "journal",
     .replaces_pair = true},
    {"--rate", NULL, "SIZE", FIELD(TEXT, rate), .help = "the most to read each second",
     .commands = "journal"},
    {"--at", NULL, "TIME", FIELD(TEXT, at), .help = "where to begin", .commands = "replay"},
    {"--show", NULL, "NAME", FIELD(TEXT, show), .help = "print a text that a bundle holds",
     .commands = "replay"},
    {"--output", NULL, "FILE", FIELD(TEXT, output), .help = "where to save it",
     .commands = "bundle"},
    {0},
};

bool option_belongs_to(const Option *option, const Command *command)
{
    return command && option->commands && strstr(option->commands, command->name);
}
