#include "cli/command.h"

// In the order that help lists them. Each is defined in NAME.c.
// clang-format off
#define COMMANDS(C) \
	C(record) C(start) C(save) C(stop) C(cancel) C(status) C(mark) C(watch) C(boot) C(sources) C(profiles) \
	C(view) C(report) C(why) C(diff) C(table) C(tables) C(sql) C(merge) C(export) TOOLS(C)
#define TOOLS(C) C(xperf) C(wpr) C(xbootmgr) C(wpaexporter)
// clang-format on

#define DECLARE(name) extern const struct command name##_command;
COMMANDS(DECLARE)

#define LIST(name) &name##_command,
const struct command *const commands[] = {COMMANDS(LIST) NULL};

#define OR_IS(name) || command == &name##_command
bool command_is_tool(const struct command *command)
{
	return false TOOLS(OR_IS);
}
