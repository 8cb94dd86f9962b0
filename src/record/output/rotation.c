#include "record/output/rotation.h"

static void remove_all_but(struct rotation *rotation, size_t count)
{
	invoker_enter_files(&rotation->output->invoker);
	while (rotation->paths.count > count) {
		SCOPED(mem) char *oldest = rotation->paths.items[0];
		unlink(oldest);
		memmove(rotation->paths.items, rotation->paths.items + 1, --rotation->paths.count * sizeof(char *));
	}
	invoker_leave_files();
}

bool rotation_next_file(void *context, int *fd_out, struct error *err)
{
	struct rotation *rotation = context;
	struct outfile *output = rotation->output;
	if (!rotation->paths.count)
		vec_push(&rotation->paths, mem_strdup(rotation->first_path));
	rotation->number = MAX(rotation->number + 1, 2);
	SCOPED(mem) char *path = outfile_unused_path(rotation->first_path, ".", &rotation->number);
	struct outfile next;
	output->hasty = true;
	if (!outfile_open(path, &output->invoker, &next, err) || !outfile_commit(output, err)) {
		outfile_discard(&next);
		outfile_cleanup(&next);
		return false;
	}
	outfile_cleanup(output);
	*output = next;
	vec_push(&rotation->paths, MOVE(path));
	if (rotation->keep_count)
		remove_all_but(rotation, rotation->keep_count);
	*fd_out = output->fd;
	return true;
}

void rotation_discard(struct rotation *rotation)
{
	if (rotation->paths.count)
		remove_all_but(rotation, 1);
}

void rotation_cleanup(struct rotation *rotation)
{
	VEC_FOR(path, &rotation->paths)
		free(*path);
	vec_free(&rotation->paths);
}
