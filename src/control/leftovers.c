#include "control/leftovers.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "control/registry.h"

// Only the very file that was recorded, since others may have had the run of its folder.
static int open_trace(const struct client *client, const struct recording_status *status)
{
	if (status->parked)
		return registry_open_parked(client->folder_fd, status->name, O_RDONLY);
	invoker_enter_files(&client->invoker);
	SCOPED(fd) int fd = file_open_regular(AT_FDCWD, status->file);
	invoker_leave_files();
	struct stat file;
	if (fd < 0 || fstat(fd, &file))
		return -1;
	errno = ESTALE;
	return file.st_ino == status->file_inode ? MOVE_FD(fd) : -1;
}

bool leftover_move(const struct client *client, const struct recording_status *status, struct outfile *output,
                   struct error *err)
{
	SCOPED(fd) int fd = open_trace(client, status);
	if (fd < 0 && errno == ESTALE)
		return fail(err, "%s is no longer the file that '%s' recorded", status->file, status->name);
	if (fd < 0)
		return fail_os(err, "opening %s", status->parked ? "the ring that was kept" : status->file);
	return status->parked ? outfile_copy(output, fd, err) && outfile_commit(output, err)
	                      : outfile_move_into(output, status->file, fd, err);
}

void leftover_clear(const struct client *client, const struct recording_status *status)
{
	// If it fails, a new recording has the name.
	SCOPED(claim) struct claim claim = {0};
	claim_take(client->folder_fd, status->name, &claim, &(struct error){0});
}

void leftover_dismiss(const struct client *client, const struct recording_status *status)
{
	leftover_clear(client, status);
	if (!client->notify)
		return;
	SCOPED(buffer) struct buffer text = {0};
	buffer_printf(&text, "the recording '%s' %s", status->name,
	              status->state == RECORDING_ENDED ? "had ended" : "was killed or crashed");
	if (leftover_has_trace(status))
		buffer_printf(&text, "; what it recorded is in %s", status->file);
	else if (status->version && status->mode == MODE_RING)
		buffer_add_text(&text, ", and its ring is gone");
	client->notify(client->context, buffer_text(&text));
}
