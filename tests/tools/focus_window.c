// "focus_window CLASS" makes a window of that class. Each byte of input gives the focus to a window inside it, and is
// answered with a line of JSON once somebody watches that window.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xcb/xcb.h>

#include "base/buffer.h"

static xcb_window_t make_window(xcb_connection_t *server, xcb_window_t parent)
{
	xcb_window_t window = xcb_generate_id(server);
	xcb_create_window(server, 0, window, parent, 0, 0, 9, 9, 0, XCB_WINDOW_CLASS_INPUT_OUTPUT, 0, 0, NULL);
	xcb_map_window(server, window);
	return window;
}

static void take_focus(xcb_connection_t *server, xcb_window_t window)
{
	xcb_set_input_focus(server, XCB_INPUT_FOCUS_NONE, window, XCB_CURRENT_TIME);
	for (;; usleep(1000)) {
		SCOPED(mem)
		xcb_get_window_attributes_reply_t *reply =
		        xcb_get_window_attributes_reply(server, xcb_get_window_attributes(server, window), NULL);
		if (!reply || reply->all_event_masks)
			return;
	}
}

int main(int argc, char **argv)
{
	xcb_connection_t *server = xcb_connect(NULL, NULL);
	if (argc != 2 || xcb_connection_has_error(server))
		return 1;
	xcb_window_t window = make_window(server, xcb_setup_roots_iterator(xcb_get_setup(server)).data->root);
	xcb_window_t inner = make_window(server, window);
	SCOPED(buffer) struct buffer names = {0};
	buffer_printf(&names, "instance%c%s%c", 0, argv[1], 0);
	SCOPED(mem)
	xcb_intern_atom_reply_t *pid =
	        xcb_intern_atom_reply(server, xcb_intern_atom(server, 0, 11, "_NET_WM_PID"), NULL);
	xcb_change_property(server, 0, window, XCB_ATOM_WM_CLASS, XCB_ATOM_STRING, 8, names.count, names.items);
	xcb_change_property(server, 0, window, XCB_ATOM_WM_NAME, XCB_ATOM_STRING, 8, 12, "secret title");
	xcb_change_property(server, 0, window, pid->atom, XCB_ATOM_CARDINAL, 32, 1, &(uint32_t){getpid()});
	for (;; take_focus(server, inner)) {
		printf("{\"pid\": %d, \"window\": %u}\n", getpid(), window);
		if (fflush(stdout) || getchar() == EOF)
			break;
	}
	xcb_disconnect(server);
	return 0;
}
