#include "support/unit.h"

#include "record/tracefs.h"
#include "support/tracepoint_example.h"
#include "symbols/tracepoint_json.h"
#include "symbols/tracepoint_payloads.h"

#define CODE 0xffffffff81000010ULL
#define HEAP 0xffff888000001000ULL

struct example {
	uint64_t shared, object, value;
	int64_t delta;
	char next_comm[8];
	int32_t next_pid;
	uint32_t dev;
	int32_t state;
	uint32_t flags;
	uint8_t peer[4];
	int16_t pair[2];
	uint32_t raw_place, message_place;
	uint64_t raw[2];
	char message[48];
};

static const char *function_at(void *context, uint64_t address)
{
	(void)context;
	return address == CODE ? "schedule" : NULL;
}

static bool is_outsider(void *context, uint32_t tid)
{
	(void)context;
	return tid == 666;
}

struct decoder {
	struct tracepoint_format format;
	struct tracepoint_json json;
};

static void decoder_cleanup(struct decoder *decoder)
{
	tracepoint_format_cleanup(&decoder->format);
	tracepoint_json_cleanup(&decoder->json);
}

static struct decoder make_decoder(void)
{
	struct decoder decoder = {.json = {function_at, is_outsider}};
	struct error err;
	assert_true(tracepoint_format_parse(EXAMPLE_FORMAT, strlen(EXAMPLE_FORMAT), &decoder.format, &err));
	return decoder;
}

static const char *decode(struct decoder *decoder, struct example example, size_t size_bytes)
{
	example.raw_place = sizeof(example.raw) << 16 | offsetof(struct example, raw);
	example.message_place = sizeof(example.message) << 16 | sizeof(example.raw);
	return tracepoint_json_write(&decoder->json, &decoder->format, (uint8_t *)&example, size_bytes).text;
}

static void expect(struct decoder *decoder, struct example example, const char *part)
{
	const char *json = decode(decoder, example, sizeof(example));
	if (!strstr(json, part))
		assert_string_equal(json, part);
}

static void decodes_each_kind(void **state)
{
	(void)state;
	SCOPED(decoder) struct decoder decoder = make_decoder();
	struct example example = {0,           0x7f00,
	                          1ULL << 63,  -5,
	                          "12345678",  7,
	                          8 << 20 | 1, -1,
	                          0x15,        {10, 0, 0, 1},
	                          {-2, 3},     .raw = {0x0102, HEAP},
	                          "a\"b"};
	assert_int_equal(decoder.format.id, 42);
	assert_string_equal(
	        decode(&decoder, example, sizeof(example)),
	        "{\"object\":\"0x7f00\",\"value\":9223372036854775808,\"delta\":-5,\"next_comm\":\"12345678\","
	        "\"next_pid\":7,\"dev\":\"8:1\",\"state\":\"gone\",\"flags\":\"A|C|0x10\",\"peer\":\"10.0.0.1\","
	        "\"pair\":[-2,3],\"raw\":\"0201000000000000????????????????\",\"message\":\"a\\\"b\"}");
	expect(&decoder, (struct example){.state = 9}, "\"state\":9,\"flags\":\"\",");
	expect(&decoder, (struct example){.next_comm = "other", 666}, "\"next_comm\":null,\"next_pid\":null");
	assert_non_null(strstr(decode(&decoder, example, sizeof(example) - 1), "?\",\"message\":null}"));
}

static void hides_addresses_but_not_negative_numbers(void **state)
{
	(void)state;
	SCOPED(decoder) struct decoder decoder = make_decoder();
	expect(&decoder, (struct example){0, HEAP, CODE, (int64_t)HEAP},
	       "\"#1\",\"value\":\"schedule\",\"delta\":\"#1\"");
	expect(&decoder, (struct example){0, HEAP + 8, -22, -2000000000},
	       "\"#2\",\"value\":-22,\"delta\":-2000000000,");
	expect(&decoder, (struct example){.message = "at FFFF888000001000 in 0xffffffff81000010"},
	       "at #1 in 0xschedule\"");
}

static void keeps_the_number_of_an_address_in_use_and_stays_bounded(void **state)
{
	(void)state;
	SCOPED(decoder) struct decoder decoder = make_decoder();
	uint64_t seed = 1;
	for (int i = 0; i < 400000; i++) {
		uint64_t other = HEAP + 1 + random_next(&seed) % (1ULL << 40);
		const char *json = decode(&decoder, (struct example){0, i % 50000 ? 0 : HEAP, other}, 24);
		assert_null(strstr(json, "ffff"));
		assert_true(i % 50000 || strstr(json, "\"object\":\"#1\""));
	}
	assert_in_range(decoder.json.objects.count + decoder.json.older_objects.count, 1, 300000);
}

#define FORMAT(fields, print) \
	"name: example\nID: 42\nformat:\n" EXAMPLE_FIELD("unsigned short common_type", 0, 2, \
	                                                 0) "\n" fields "\nprint fmt: " print "\n"

static void expect_fields(const char *name, const char *text, const char *json)
{
	SCOPED(decoder) struct decoder decoder = {.json = {function_at, is_outsider}};
	assert_true(tracepoint_format_parse(text, strlen(text), &decoder.format, &(struct error){0}));
	tracepoint_find_payloads(&decoder.format, name);
	const uint8_t data[] = "........\1\0\0\0key\0";
	assert_string_equal(tracepoint_json_write(&decoder.json, &decoder.format, data, sizeof(data)).text, json);
}

static void leaves_out_what_may_have_been_typed_or_stored(void **state)
{
	(void)state;
#define PAIR(second, print) FORMAT(EXAMPLE_FIELD("int len", 8, 4, 1) EXAMPLE_FIELD(second, 12, 4, 0), print)
	expect_fields("i2c:i2c_reply", PAIR("__u8 buf[4]", "\"%*phD\", REC->len, REC->buf"),
	              "{\"len\":1,\"buf\":null}");
	expect_fields("new:bus", PAIR("u8 octets[4]", "\"%s\", __print_hex(REC->octets, 4)"),
	              "{\"len\":1,\"octets\":null}");
	expect_fields("new:bus", PAIR("char rx_data[4]", "\"%s\", REC->rx_data"), "{\"len\":1,\"rx_data\":null}");
	expect_fields("new:bus", PAIR("u16 payload[2]", "\"\""), "{\"len\":1,\"payload\":null}");
	expect_fields("kvm:kvm_pio", PAIR("unsigned int val", "\"%x\", REC->val"), "{\"len\":1,\"val\":null}");
	expect_fields("regmap:regmap_reg_read", PAIR("unsigned int val", "\"\""), "{\"len\":1,\"val\":null}");

	expect_fields("kvm:kvm_cr", PAIR("unsigned int val", "\"\""), "{\"len\":1,\"val\":7955819}");
	expect_fields("new:bus", PAIR("char name[4]", "\"%s\", REC->name"), "{\"len\":1,\"name\":\"key\"}");
	expect_fields("new:bus", PAIR("u8 sta[4]", "\"%pM\", REC->sta"), "{\"len\":1,\"sta\":\"6b657900\"}");
	expect_fields("scsi:scsi_dispatch_cmd_start", PAIR("u8 cmnd[4]", "\"\""), "{\"len\":1,\"cmnd\":\"6b657900\"}");
}

static void a_system_call_has_only_its_arguments(void **state)
{
	(void)state;
	expect_fields("syscalls:sys_enter_write",
	              FORMAT(EXAMPLE_FIELD("int __syscall_nr", 8, 4, 1)
	                             EXAMPLE_FIELD("__data_loc char[] __buf_val", 12, 4, 0),
	                     "\"\""),
	              "{\"__syscall_nr\":1}");
}

static void patterns_choose_in_any_case(void **state)
{
	(void)state;
	assert_true(tracepoint_matches("tracepoint:kvm:kvm_INJ*", "kvm:kvm_inj_virq"));
	assert_true(tracepoint_matches("tracepoint:libata", "libata:ata_qc_issue"));
	assert_true(tracepoint_matches("tracepoint:*:sched_sw?tch", "sched:sched_switch"));
	assert_false(tracepoint_matches("tracepoint:irq", "irq_vectors:reschedule_entry"));
	assert_false(tracepoint_matches("disk", "disk:disk"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(decodes_each_kind),
	        cmocka_unit_test(hides_addresses_but_not_negative_numbers),
	        cmocka_unit_test(keeps_the_number_of_an_address_in_use_and_stays_bounded),
	        cmocka_unit_test(leaves_out_what_may_have_been_typed_or_stored),
	        cmocka_unit_test(a_system_call_has_only_its_arguments),
	        cmocka_unit_test(patterns_choose_in_any_case),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
