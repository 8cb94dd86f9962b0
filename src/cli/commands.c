#include "cli/command.h"

// In the order that help lists them. Each is defined in NAME.c.
#define COMMANDS(C) C(record) C(sources) C(view) C(report) C(table) C(tables) C(sql)

#define DECLARE(name) extern const struct command name##_command;
COMMANDS(DECLARE)

#define LIST(name) &name##_command,
const struct command *const commands[] = {COMMANDS(LIST) NULL};
