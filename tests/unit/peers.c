#include "support/answers.h"

// Threads 2, 3 and 4 are in the processes 10, 20 and 30.
#define PROCESSES \
	"process pid=10\nprocess pid=20\nprocess pid=30\nthread process=1\nthread process=2\nthread process=3\n"
#define SEND(end, rest) "ipc " #end " queue=1 is_stream=1 enters=1 op=send " rest "\n"
#define RECEIVE(end, rest) "ipc " #end " queue=1 is_stream=1 op=receive thread=4 " rest "\n"

static void assert_peers(const char *events, const char *expected)
{
	SCOPED(mem) char *text = mem_printf(PROCESSES "%scheckpoint 1000", events);
	SCOPED(model) struct model *model = model_from_text(text);
	assert_sql(model, "SELECT pid, peer_pid FROM ipc ORDER BY time_ns + duration_ns", expected);
}

// clang-format off
static void a_receive_can_end_before_its_send(void **state)
{
	(void)state;
	assert_peers(RECEIVE(20, "duration_ns=20 size=5")
	             SEND(30, "duration_ns=15 thread=2 size=5"),
	             "30|10\n10|30\n");
}

static void bytes_from_before_the_trace_have_no_sender(void **state)
{
	(void)state;
	assert_peers(RECEIVE(10, "duration_ns=1 size=5")
	             SEND(20, "duration_ns=1 thread=2 size=5")
	             RECEIVE(30, "duration_ns=1 size=5"),
	             "30|NULL\n10|30\n30|10\n");
}

static void an_empty_queue_ends_the_messages_that_others_took(void **state)
{
	(void)state;
	assert_peers(SEND(10, "duration_ns=1 thread=2 size=500")
	             RECEIVE(20, "duration_ns=1 size=5 drains=1")
	             SEND(30, "duration_ns=1 thread=3 size=5")
	             RECEIVE(40, "duration_ns=1 size=5"),
	             "10|30\n30|10\n20|30\n30|20\n");
}

static void the_order_of_sends_that_overlap_is_not_guessed(void **state)
{
	(void)state;
	assert_peers(SEND(15, "duration_ns=10 thread=2 size=5")
	             SEND(20, "duration_ns=10 thread=3 size=5")
	             RECEIVE(30, "duration_ns=1 size=5")
	             RECEIVE(40, "duration_ns=1 size=5"),
	             "10|30\n20|30\n30|NULL\n30|NULL\n");
}

static void a_later_message_of_a_call_can_be_received_during_it(void **state)
{
	(void)state;
	assert_peers(RECEIVE(20, "duration_ns=1 size=5")
	             RECEIVE(25, "duration_ns=1 size=5")
	             SEND(30, "duration_ns=20 thread=2 size=5")
	             SEND(31, "duration_ns=0 earlier_ns=21 thread=2 size=5"),
	             "30|10\n30|10\n10|30\n10|30\n");
}

static void nothing_is_matched_across_a_loss(void **state)
{
	(void)state;
	assert_peers(SEND(10, "duration_ns=1 thread=2 size=5")
	             "lost 20 duration_ns=5 count=1 affects=4096\n"
	             RECEIVE(30, "duration_ns=1 size=5"),
	             "10|NULL\n30|NULL\n");
}
// clang-format on

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_receive_can_end_before_its_send),
	        cmocka_unit_test(bytes_from_before_the_trace_have_no_sender),
	        cmocka_unit_test(an_empty_queue_ends_the_messages_that_others_took),
	        cmocka_unit_test(the_order_of_sends_that_overlap_is_not_guessed),
	        cmocka_unit_test(a_later_message_of_a_call_can_be_received_during_it),
	        cmocka_unit_test(nothing_is_matched_across_a_loss),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
