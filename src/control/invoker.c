#include "control/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <sys/fsuid.h>

#include "base/parse.h"

static bool read_id(const char *variable, uint32_t *id_out, struct error *err)
{
	const char *text = getenv(variable);
	if (!text)
		return true;
	int64_t id;
	if (!parse_whole(text, 0, UINT32_MAX - 1, &id))
		return fail(err, "%s is '%.40s', which is not a user or group id", variable, text);
	*id_out = id;
	return true;
}

bool invoker_find(struct invoker *invoker_out, struct error *err)
{
	struct invoker invoker = {getuid(), getgid(), false};
	if (!invoker.uid && (!read_id("PKEXEC_UID", &invoker.uid, err) || !read_id("SUDO_UID", &invoker.uid, err)))
		return false;
	invoker.elevated = invoker.uid != getuid();
	if (invoker.elevated) {
		const struct passwd *account = getpwuid(invoker.uid);
		invoker.gid = account ? account->pw_gid : invoker.uid;
		if (!read_id("SUDO_GID", &invoker.gid, err))
			return false;
		if (account ? initgroups(account->pw_name, invoker.gid) : setgroups(1, &invoker.gid))
			return fail_os(err, "taking the groups of user %u", invoker.uid);
	}
	*invoker_out = invoker;
	return true;
}

bool invoker_become(const struct invoker *invoker, struct error *err)
{
	if (!invoker->elevated)
		return true;
	const struct passwd *account = getpwuid(invoker->uid);
	if (account) {
		setenv("HOME", account->pw_dir, true);
		setenv("USER", account->pw_name, true);
		setenv("LOGNAME", account->pw_name, true);
	}
	return (!setgid(invoker->gid) && !setuid(invoker->uid)) || fail_os(err, "becoming user %u", invoker->uid);
}

void invoker_enter_files(const struct invoker *invoker)
{
	setfsgid(invoker->gid);
	setfsuid(invoker->uid);
}

void invoker_leave_files(void)
{
	int saved = errno;
	setfsuid(geteuid());
	setfsgid(getegid());
	errno = saved;
}
