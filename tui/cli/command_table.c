#include "tui/cli/command_table.h"

#include <string.h>

#include "tui/console/form.h"

const Command COMMANDS[] = {
    {"status", command_status, "Print the pair's state once", .example = "status mq-a mq-b --json"},
    {"review", command_review, "Run every check, and print the findings",
     .example = "review --pair prod --markdown"},
    {"watch", command_watch, "Run as a service: send notices, serve metrics, keep the history",
     .example = "watch --all --listen 9417"},
    {"doctor", command_doctor, "Test access to the brokers, and suggest fixes",
     .example = "doctor mq-a mq-b"},
    {"clients", command_clients, "List connections, consumers, producers and bridges",
     .example = "clients --pair prod --json"},
    {"browse", command_browse, "Print the messages of a queue, or of a durable's CLIENT:NAME",
     .example = "browse orders --tail 10 --grep 4711", .operand = "QUEUE"},
    {"find", command_find, "Show what became of a message, from the journals",
     .example = "find order-4711", .operand = "ID-OR-TEXT"},
    {"journal", command_journal, "Show what pins each journal file, and any damage",
     .example = "journal --dir /srv/copy/kahadb", .operand = "[STORE]"},
    {"transactions", command_transactions, "List the prepared XA transactions",
     .example = "transactions --json"},
    {"scheduled", command_scheduled, "List the messages that the scheduler will send later",
     .example = "scheduled --json"},
    {"replay", command_replay, "Step through the recorded history, or a bundle",
     .example = "replay --at 03:10", .operand = "[BUNDLE]", .operand_replaces_pair = true},
    {"bundle", command_bundle, "Save the state, history and logs in one file",
     .example = "bundle --output incident.amqtop"},
    {0},
};

#define FIELD(kind, field) offsetof(Args, field), OPTION_##kind

const Option OPTIONS[] = {
    {"--config", NULL, "FILE", FIELD(TEXT, config.file),
     .help = "The config file (default: ~/.config/amqtop/config.ini)"},
    {"--pair", NULL, "NAME", FIELD(TEXT, config.pair),
     .help = "The pair to use, if the config file has several"},
    {"--hosts", NULL, "HOST,HOST", FIELD(TEXT, config.hosts),
     .help = "The pair's two SSH destinations, instead of a config file"},
    {"-o", NULL, "[BROKER.]KEY=VALUE", FIELD(LIST, config.overrides),
     .help = "Set a config key for this run; may be repeated"},
    {"--read-only", NULL, NULL, FIELD(FLAG, config.read_only),
     .help = "Refuse all actions, even those listed in `allow`"},
    {"--theme", NULL, "NAME", FIELD(TEXT, theme), .help = "The same as -o theme=NAME"},
    {"--json", NULL, NULL, FIELD(FLAG, json), .help = "Print JSON instead of text"},
    {"--debug-log", NULL, "FILE", FIELD(TEXT, debug_log),
     .help = "Log each remote command, request and step to FILE, without secrets"},
    {"--help", "-h", NULL, FIELD(FLAG, help),
     .help = "Print the help of amqtop, or of one command"},
    {"--version", "-V", NULL, FIELD(FLAG, version), .help = "Print the version"},

    {"--dry-run", NULL, NULL, FIELD(FLAG, request.dry_run),
     .help = "Print the plan, and change nothing", .for_actions = true},
    {"--confirm", NULL, "TEXT", FIELD(ANY_TEXT, request.confirm),
     .help = "Confirm without a prompt. TEXT is the confirmation text that the plan asks for",
     .for_actions = true},
    {"--override", NULL, "GUARD", FIELD(LIST, request.overrides), .help = OVERRIDE_HELP,
     .for_actions = true},

    {"--all", NULL, NULL, FIELD(FLAG, all),
     .help = "Cover every pair in the config file, the worst first",
     .commands = "status, review or watch"},
    {"--listen", NULL, "[ADDRESS:]PORT", FIELD(TEXT, listen),
     .help = "Serve /metrics and /status there (default address: 127.0.0.1)", .commands = "watch"},
    {"--notify", NULL, NULL, FIELD(FLAG, notify),
     .help = "Send a test notice to notify_command and notify_url", .commands = "doctor"},
    {"--prometheus", NULL, NULL, FIELD(FLAG, prometheus),
     .help = "Print metrics in Prometheus's text format", .commands = "status"},
    {"--oldest", NULL, NULL, FIELD(FLAG, oldest),
     .help = "Also read when each queue's oldest message was sent, from the store's index",
     .commands = "status"},
    {"--markdown", NULL, NULL, FIELD(FLAG, markdown), .help = "Print Markdown instead of text",
     .commands = "review"},
    {"--head", NULL, "N", FIELD(TEXT, head), .help = "Print the N oldest messages that match",
     .commands = "browse"},
    {"--tail", NULL, "N", FIELD(TEXT, tail), .help = "Print the N newest messages that match",
     .commands = "browse"},
    {"--selector", NULL, "SELECTOR", FIELD(TEXT, selector),
     .help = "Only the messages that match this JMS selector", .commands = "browse"},
    {"--grep", NULL, "TEXT", FIELD(TEXT, grep),
     .help = "Only the messages that have TEXT in a header, a property or the body, in any case",
     .commands = "browse"},
    {"--broker", NULL, "BROKER", FIELD(TEXT, broker),
     .help = "In a split-brain, the broker whose messages to read", .commands = "browse"},
    {"--dir", NULL, "PATH", FIELD(TEXT, dir),
     .help = "Scan the store in this local directory, instead of the pair's store",
     .commands = "journal or find", .replaces_pair = true},
    {"--rate", NULL, "SIZE", FIELD(TEXT, rate),
     .help = "Read limit in bytes per second, such as 20MB (default: journal_rate)",
     .commands = "journal"},
    {"--at", NULL, "TIME", FIELD(TEXT, at),
     .help =
         "Start at this time, such as 03:15 or \"2026-03-02 03:15\" (default: the latest snapshot)",
     .commands = "replay"},
    {"--show", NULL, "NAME", FIELD(TEXT, show),
     .help = "Print a text from the bundle, such as BROKER/log, and exit", .commands = "replay"},
    {"--output", NULL, "FILE", FIELD(TEXT, output),
     .help = "The file to write, which must not exist (default: PAIR-TIME.amqtop)",
     .commands = "bundle"},
    {0},
};

bool option_belongs_to(const Option *option, const Command *command)
{
    return command && option->commands && strstr(option->commands, command->name);
}
