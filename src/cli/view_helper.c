#include "cli/view_helper.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli/command.h"
#include "control/client.h"
#include "control/outfile.h"
#include "control/registry.h"
#include "control/windows/wprp.h"
#include "record/detached.h"
#include "record/recorder.h"

static bool is_built_in(const char *profile)
{
	const char *const *name = profile_names;
	while (*name && strcmp(*name, profile) != 0)
		name++;
	return *name;
}

// A .wprp file cannot name what probes a program, except the heap, which is refused.
static bool add_file_profile(const struct helper_request *request, struct record_options *options, struct error *err)
{
	SCOPED(mem) char *name = mem_strdup(request->profile);
	char *own_name = name;
	struct stat status;
	strsep(&own_name, "!");
	if (!own_name || !wprp_is_plain_name(name) || stat(name, &status) || !S_ISREG(status.st_mode))
		return fail_usage(err, "'%s' is not a built-in profile, nor one of a .wprp file in the folder",
		                  request->profile);
	struct wprp_choice choice = {own_name, strcmp(request->detail, "light") ? DETAIL_VERBOSE : DETAIL_LIGHT,
	                             !options->ring_bytes};
	SCOPED(wprp_file) struct wprp_file file = {0};
	SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
	if (!wprp_read(name, &file, err) || !wprp_translate(&file, choice, &loaded, err))
		return false;
	VEC_FOR(word, &loaded.profile.sources)
		if (!strcmp(word->text, "heap"))
			return fail_usage(err, "heap tracing loads code into programs, which the page may not ask for: "
			                       "run the matching command instead");
	vec_push(&options->profiles, EXCHANGE(loaded.profile, (struct profile){0}));
	return true;
}

static bool add_profile(const struct helper_request *request, struct record_options *options, struct error *err)
{
	SCOPED(mem) char *typed = mem_printf("%s.%s", request->profile, request->detail);
	return is_built_in(request->profile) ? record_options_set(options, "profile", typed, err)
	                                     : add_file_profile(request, options, err);
}

static bool read_plan(const struct helper_request *request, struct record_options *options, struct error *err)
{
	if (strcmp(request->detail, "verbose") != 0 && strcmp(request->detail, "light") != 0)
		return fail_usage(err, "the detail must be verbose or light");
	bool is_ring = !strcmp(request->mode, "ring");
	if (!is_ring && strcmp(request->mode, "file") != 0)
		return fail_usage(err, "the mode must be ring or file");
	options->ring_bytes = is_ring ? DEFAULT_RING_BYTES : 0;
	if (!add_profile(request, options, err))
		return false;
	const char *const settings[][2] = {{is_ring ? "ring" : "max-size", request->size},
	                                   {"frequency", request->frequency},
	                                   {"buffer", request->buffer},
	                                   {"pid", request->pid}};
	for (size_t i = 0; i < COUNT_OF(settings); i++)
		if (*settings[i][1] && !record_options_set(options, settings[i][0], settings[i][1], err))
			return false;
	return true;
}

bool view_helper_check(const struct helper_request *request, struct record_options *options, struct error *err)
{
#define LACKS_END(member) || !memchr(request->member, 0, sizeof(request->member))
	if (request->verb > HELPER_CANCEL HELPER_TEXTS(LACKS_END))
		return fail_usage(err, "the request is malformed");
	return request->verb == HELPER_STATUS || (registry_check_name(request->name, err) &&
	                                          (request->verb != HELPER_START || read_plan(request, options, err)));
}

static bool start(const struct client *client, const struct helper_request *request,
                  const struct record_options *options, struct recording_status *status_out, struct error *err)
{
	struct shortcut_keys keys;
	if (*request->shortcut && !shortcut_parse(request->shortcut, &keys, err))
		return false;
	SCOPED(mem) char *folder = outfile_whole_path(".");
	SCOPED(mem) char *output = options->ring_bytes ? NULL : outfile_dated_path(folder, request->name);
	struct detached_plan plan = {options, request->name, output, *request->shortcut ? &keys : NULL, folder};
	return recorder_check(options, err) && client_free_name(client, plan.name, err) &&
	       detached_start(&plan, status_out, err);
}

static bool obey(const struct client *client, const struct helper_request *request, struct status_list *list,
                 struct error *err)
{
	SCOPED(record_options) struct record_options options = {0};
	if (!view_helper_check(request, &options, err))
		return false;
	if (request->verb == HELPER_STATUS) {
		client_list(client, NULL, list);
		return true;
	}
	if (request->verb == HELPER_CANCEL)
		return client_cancel(client, request->name, err);
	vec_extend_to(list, 1);
	if (request->verb == HELPER_START)
		return start(client, request, &options, list->items, err);
	return (request->verb == HELPER_SAVE ? client_save : client_stop)(
	        client, request->name, NULL, *request->note ? request->note : NULL, list->items, err);
}

static bool receive(struct helper_request *request)
{
	return fread(request, sizeof(*request), 1, stdin);
}

static bool send_reply(struct helper_reply *reply, const struct status_list *list)
{
	reply->count = reply->done ? list->count : 0;
	return file_write(STDOUT_FILENO, reply, sizeof(*reply)) &&
	       file_write(STDOUT_FILENO, list->items, reply->count * sizeof(*list->items));
}

static void keep_notice(void *context, const char *sentence)
{
	struct helper_reply *reply = context;
	SET_TEXT(reply->notice, sentence);
}

static bool enter_folder(const struct invoker *invoker, const char *folder, struct error *err)
{
	invoker_enter_files(invoker);
	bool entered = !chdir(folder);
	invoker_leave_files();
	return entered || fail_os(err, "entering %s", folder);
}

int view_helper_main(const char *folder)
{
	// Ctrl-C ends the server, and that ends this process, but not in the middle of a save.
	setpgid(0, 0);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	static struct helper_reply reply = {PROTOCOL_VERSION};
	SCOPED(client) struct client client = {.notify = keep_notice, .context = &reply};
	reply.done = client_open(&client, &reply.error) && enter_folder(&client.invoker, folder, &reply.error);
	if (!send_reply(&reply, &(struct status_list){0}) || !reply.done)
		return EXIT_FAILED;
	for (struct helper_request request; receive(&request);) {
		SCOPED(vec) struct status_list list = {0};
		reply.done = obey(&client, &request, &list, &reply.error);
		if (!send_reply(&reply, &list))
			return EXIT_FAILED;
	}
	return EXIT_DONE;
}
