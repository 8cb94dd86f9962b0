#include "trace/circle.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"
#include "trace/format.h"

struct circle {
	int fd;
	uint64_t most_bytes;
	pthread_mutex_t lock;
	atomic_uint_least64_t position, size_bytes;
};

bool circle_create(int fd, uint64_t most_bytes, struct circle **circle_out, struct error *err)
{
	struct stat status;
	struct file_header header = file_header_of(CIRCULAR_VERSION);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return fail(err, "a circular recording needs a file, and cannot go to a pipe or device");
	if (!file_write(fd, &header, sizeof(header)))
		return fail_os(err, "writing the trace");
	*circle_out =
	        mem_copy(&(struct circle){fd, most_bytes, PTHREAD_MUTEX_INITIALIZER, sizeof(header), sizeof(header)},
	                 sizeof(struct circle));
	return true;
}

void circle_free(struct circle *circle)
{
	free(circle);
}

static uint64_t header_checksum(const struct piece_header *header)
{
	return XXH3_64bits(header, offsetof(struct piece_header, header_checksum));
}

static bool write_piece(struct circle_part *part, const void *bytes, size_t size)
{
	struct circle *circle = part->circle;
	uint64_t position = circle->position, length = sizeof(struct piece_header) + size;
	if (position % circle->most_bytes + length >= circle->most_bytes)
		position += circle->most_bytes - position % circle->most_bytes + sizeof(struct file_header);
	uint64_t offset = position % circle->most_bytes;
	if (!part->piece_count)
		part->position = position;
	errno = EFBIG;
	if (offset + length >= circle->most_bytes || position + length > part->position + circle->most_bytes)
		return false;
	struct piece_header header = {.index = part->piece_count++,
	                              .segment = part->segment,
	                              .lap = position / circle->most_bytes,
	                              .payload_bytes = size,
	                              .payload_checksum = XXH3_64bits(bytes, size)};
	memcpy(header.marker, PIECE_MARKER, sizeof(header.marker));
	header.header_checksum = header_checksum(&header);
	circle->position = position + length;
	circle->size_bytes = MAX(circle->size_bytes, offset + length);
	return lseek(circle->fd, (off_t)offset, SEEK_SET) >= 0 && file_write(circle->fd, &header, sizeof(header)) &&
	       file_write(circle->fd, bytes, size);
}

bool circle_write(void *part, const void *bytes, size_t size)
{
	struct circle *circle = ((struct circle_part *)part)->circle;
	pthread_mutex_lock(&circle->lock);
	bool written = write_piece(part, bytes, size);
	pthread_mutex_unlock(&circle->lock);
	return written;
}

bool circle_holds(const struct circle_part *part)
{
	return part->circle->position <= part->position + part->circle->most_bytes;
}

bool circle_has_wrapped(const struct circle *circle)
{
	return circle->position >= circle->most_bytes;
}

uint64_t circle_size_bytes(const struct circle *circle)
{
	return circle->size_bytes;
}

void *circle_copy(struct circle *circle, int fd, size_t *size_out)
{
	pthread_mutex_lock(&circle->lock);
	*size_out = circle->size_bytes;
	SCOPED(mem) void *bytes = malloc(*size_out);
	bool copied = bytes && file_read_at(fd, bytes, *size_out, 0);
	pthread_mutex_unlock(&circle->lock);
	return copied ? MOVE(bytes) : NULL;
}

bool circle_is(const void *bytes, size_t size)
{
	struct file_header header = file_header_of(CIRCULAR_VERSION);
	return size >= sizeof(header) && !memcmp(bytes, &header, sizeof(header));
}

struct piece {
	struct piece_header header;
	struct cursor payload;
};

static int compare_pieces(const void *left, const void *right)
{
	const struct piece_header *a = left, *b = right;
	return a->segment != b->segment ? COMPARE(a->segment, b->segment) : COMPARE(a->index, b->index);
}

// A piece that was being written when the recorder died lies over sound ones, so only a sound piece is stepped over.
static bool next_piece(struct cursor *in, struct piece *piece, size_t *budget_bytes)
{
	for (const uint8_t *marker; (marker = memmem(in->at, in->left, PIECE_MARKER, sizeof(piece->header.marker)));) {
		cursor_take(in, marker - in->at);
		struct cursor rest = *in;
		cursor_take(in, 1);
		cursor_read(&rest, &piece->header, sizeof(piece->header));
		if (rest.failed || piece->header.header_checksum != header_checksum(&piece->header))
			continue;
		piece->payload = cursor_split(&rest, piece->header.payload_bytes);
		if (piece->payload.failed || piece->payload.left > *budget_bytes)
			continue;
		*budget_bytes -= piece->payload.left;
		if (XXH3_64bits(piece->payload.at, piece->payload.left) == piece->header.payload_checksum) {
			*in = rest;
			return true;
		}
	}
	return false;
}

void circle_read(const void *bytes, size_t size, struct circle_segments *segments_out)
{
	SCOPED(vec) VEC(struct piece) pieces = {0};
	struct cursor in = cursor_over(bytes, size);
	uint64_t last_lap = 0;
	size_t budget_bytes = 4 * size;
	for (struct piece piece; next_piece(&in, &piece, &budget_bytes);) {
		vec_push(&pieces, piece);
		last_lap = MAX(last_lap, piece.header.lap);
	}
	vec_sort(&pieces, compare_pieces);
	struct circle_segment *segment = NULL;
	VEC_FOR(piece, &pieces) {
		// A lap can end sooner than the one before, and leave some of that behind.
		if (last_lap - piece->header.lap > 1)
			continue;
		if (!piece->header.index) {
			vec_push(segments_out, (struct circle_segment){piece->header.segment});
			segment = &segments_out->items[segments_out->count - 1];
		}
		if (segment && segment->number == piece->header.segment && segment->pieces.count == piece->header.index)
			vec_push(&segment->pieces, piece->payload);
	}
}

void circle_segments_cleanup(struct circle_segments *segments)
{
	VEC_FOR(segment, segments)
		vec_free(&segment->pieces);
	vec_free(segments);
}
