#include "import/etl/providers/json.h"

#include <arpa/inet.h>
#include <time.h>

#include "base/decimal.h"
#include "base/text.h"

enum {
	WINDOWS_AF_INET = 2,
	WINDOWS_AF_INET6 = 23,
	FILETIME_HZ = 10000000,
};

#define SECONDS_FROM_1601_TO_1970 11644473600

void etw_json_begin(struct etw_json *json)
{
	json->text.count = json->number_count = 0;
	buffer_add(&json->text, "\0\0{", STENCIL_HEAD_BYTES + 1);
}

struct string etw_json_finish(struct etw_json *json)
{
	etw_json_close(json, '}');
	json->text.items[1] = (char)json->number_count;
	buffer_add(&json->text, json->numbers, json->number_count * sizeof(*json->numbers));
	size_t skipped = json->number_count ? 0 : STENCIL_HEAD_BYTES;
	return (struct string){json->text.items + skipped, json->text.count - skipped};
}

void etw_json_cleanup(struct etw_json *json)
{
	buffer_cleanup(&json->text);
	buffer_cleanup(&json->scratch);
}

typedef uint16_t wide_run __attribute__((vector_size(16)));
typedef uint8_t narrow_run __attribute__((vector_size(8)));

// Copies the characters that are the same in JSON, and the backslashes of paths, eight at a time.
static void add_simple_start(struct buffer *out, struct cursor *text)
{
	vec_reserve(out, text->left + sizeof(narrow_run));
	char *to = out->items + out->count;
	for (wide_run run; text->left >= sizeof(run);) {
		memcpy(&run, text->at, sizeof(run));
		narrow_run narrow = __builtin_convertvector(run, narrow_run);
		uint64_t special = (uint64_t) __builtin_convertvector(
		        (run < ' ') | (run > '~') | (run == '"') | (run == '\\'), narrow_run);
		size_t simple = special ? (size_t)__builtin_ctzll(special) / 8 : sizeof(narrow);
		memcpy(to, &narrow, sizeof(narrow));
		to += simple;
		cursor_take(text, 2 * simple);
		if (special && run[simple] != '\\')
			break;
		if (special) {
			to = mempcpy(to, "\\\\", 2);
			cursor_take(text, 2);
		}
	}
	out->count = (size_t)(to - out->items);
}

void etw_json_wide(struct etw_json *json, struct cursor *text)
{
	buffer_add_char(&json->text, '"');
	add_simple_start(&json->text, text);
	json->scratch.count = 0;
	etl_add_wide(&json->scratch, text);
	text_escape(&json->text, (struct string){json->scratch.items, json->scratch.count}, SYNTAX_JSON);
	buffer_add_char(&json->text, '"');
}

void etw_json_narrow(struct etw_json *json, struct cursor *text)
{
	struct string string = {text->left ? (const char *)text->at : ""};
	string.length = strnlen(string.text, text->left);
	cursor_take(text, MIN(string.length + 1, text->left));
	text_add_value(&json->text, string, SYNTAX_JSON);
}

void etw_json_bytes(struct etw_json *json, struct cursor bytes)
{
	vec_reserve(&json->text, 2 * bytes.left + 2);
	char *to = json->text.items + json->text.count;
	json->text.count += 2 * bytes.left + 2;
	*to++ = '"';
	for (size_t i = 0; i < bytes.left; i++) {
		*to++ = "0123456789abcdef"[bytes.at[i] >> 4];
		*to++ = "0123456789abcdef"[bytes.at[i] & 15];
	}
	*to = '"';
}

void etw_json_guid(struct etw_json *json, struct etl_guid guid)
{
	char text[ETL_GUID_TEXT_SIZE + 1] = "\"";
	etl_guid_format(guid, text + 1);
	text[ETL_GUID_TEXT_SIZE] = '"';
	buffer_add(&json->text, text, sizeof(text));
}

static void add_digits(struct etw_json *json, char before, uint32_t number, unsigned count)
{
	char text[DECIMAL_MOST_BYTES] = {before};
	put_digits(text + 1, eight_digits(number) >> 8 * (8 - count), count);
	buffer_add(&json->text, text, 1 + count);
}

static void add_date(struct etw_json *json, const struct tm *date)
{
	add_digits(json, '"', date->tm_year + 1900, 4);
	add_digits(json, '-', date->tm_mon + 1, 2);
	add_digits(json, '-', date->tm_mday, 2);
	add_digits(json, 'T', date->tm_hour, 2);
	add_digits(json, ':', date->tm_min, 2);
	add_digits(json, ':', date->tm_sec, 2);
}

void etw_json_filetime(struct etw_json *json, uint64_t time)
{
	struct tm date;
	time_t seconds = (time_t)(time / FILETIME_HZ) - SECONDS_FROM_1601_TO_1970;
	if (!time || !gmtime_r(&seconds, &date) || date.tm_year + 1900 > 9999) {
		etw_json_literal(json, "null");
		return;
	}
	add_date(json, &date);
	add_digits(json, '.', time % FILETIME_HZ, 7);
	etw_json_literal(json, "Z\"");
}

// It does not say in which zone it is.
void etw_json_systemtime(struct etw_json *json, struct cursor *from)
{
	struct {
		uint16_t year, month, weekday, day, hour, minute, second, ms;
	} time;
	cursor_read(from, &time, sizeof(time));
	if (time.year > 9999 || !time.month || time.month > 12 || time.day > 31 || time.hour > 23 || time.minute > 59 ||
	    time.second > 60 || time.ms > 999) {
		etw_json_literal(json, "null");
		return;
	}
	add_date(json, &(struct tm){time.second, time.minute, time.hour, time.day, time.month - 1, time.year - 1900});
	add_digits(json, '.', time.ms, 3);
	etw_json_literal(json, "\"");
}

void etw_json_sid(struct etw_json *json, struct cursor *from)
{
	uint64_t head = cursor_u64(from);
	etw_json_literal(json, "\"S-");
	etw_json_number(json, HOLE_UNSIGNED, (uint8_t)head);
	etw_json_literal(json, "-");
	etw_json_number(json, HOLE_UNSIGNED, __builtin_bswap64(head >> 16 << 16));
	for (unsigned left = (uint8_t)(head >> 8); left && !from->failed; left--) {
		etw_json_literal(json, "-");
		etw_json_number(json, HOLE_UNSIGNED, cursor_u32(from));
	}
	etw_json_literal(json, "\"");
}

static void add_address(struct etw_json *json, struct cursor bytes)
{
	char text[INET6_ADDRSTRLEN];
	etw_json_literal(json, inet_ntop(bytes.left == 4 ? AF_INET : AF_INET6, bytes.at, text, sizeof(text)));
}

void etw_json_ip_address(struct etw_json *json, struct cursor bytes)
{
	if (bytes.left != sizeof(struct in_addr) && bytes.left != sizeof(struct in6_addr)) {
		etw_json_bytes(json, bytes);
		return;
	}
	etw_json_literal(json, "\"");
	add_address(json, bytes);
	etw_json_literal(json, "\"");
}

void etw_json_socket_address(struct etw_json *json, struct cursor bytes)
{
	struct cursor rest = bytes;
	uint16_t family = cursor_u16(&rest), port = ntohs(cursor_u16(&rest));
	bool is_v6 = family == WINDOWS_AF_INET6;
	cursor_take(&rest, is_v6 ? sizeof(uint32_t) : 0);
	struct cursor address = cursor_split(&rest, is_v6 ? sizeof(struct in6_addr) : sizeof(struct in_addr));
	if (address.failed || (!is_v6 && family != WINDOWS_AF_INET)) {
		etw_json_bytes(json, bytes);
		return;
	}
	etw_json_literal(json, is_v6 ? "\"[" : "\"");
	add_address(json, address);
	etw_json_literal(json, is_v6 ? "]:" : ":");
	etw_json_number(json, HOLE_UNSIGNED, port);
	etw_json_literal(json, "\"");
}
