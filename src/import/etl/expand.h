// The three formats of compression that Windows has for ETW, as [MS-XCA] specifies them. Any thread may call.
//
// libfwnt has them too, but the release that distributions carry writes past its output when the input is damaged.
#pragma once

#include "base/cursor.h"

enum etl_compression {
	ETL_LZNT1 = 2,
	ETL_XPRESS,
	ETL_XPRESS_HUFFMAN
};

// Fills all of `out`, or else fails.
bool etl_expand(enum etl_compression compression, struct cursor in, void *out, size_t size);
