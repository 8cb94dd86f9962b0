// A game loop with two faults. One frame is slow, because it plans every route anew; and sparks are never freed.
//
//     sudo wholetrace record --only -p general -e provider:game,heap -o game.wtr -- build/examples/game
//     wholetrace view game.wtr
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <wholetrace.h>

#define FUNCTION __attribute__((noipa)) static

enum {
	FRAMES = 60,
	SLOW_FRAME = 36,
	SPARK_FRAMES = 40, // the fire burns for so long
	SPARKS_PER_FRAME = 16,
	SPARK_BYTES = 4096,
	TEXTURE_BYTES = 2 << 20
};

static void *volatile latest; // keeps the compiler from leaving allocations out
static int spark_count;

static inline double cpu_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Stands for the caller's own work.
#define WORK(ms) \
	for (double end = cpu_ms() + (ms); cpu_ms() < end;) \
		for (volatile int step = 0; step < 50000; step++)

FUNCTION void move_bodies(void)
{
	WORK(2);
}

// The first fault: this belongs in the background.
FUNCTION void plan_all_routes(void)
{
	WT_SPAN("game", "routes");
	WORK(120);
}

// The second: nothing frees these.
FUNCTION void emit_sparks(void)
{
	for (int i = 0; i < SPARKS_PER_FRAME; i++, spark_count++)
		latest = malloc(SPARK_BYTES);
	WT_COUNTER("game", "sparks", spark_count);
}

FUNCTION void update(int frame)
{
	WT_SPAN("game", "update");
	move_bodies();
	if (frame == SLOW_FRAME)
		plan_all_routes();
	if (frame < SPARK_FRAMES)
		emit_sparks();
}

FUNCTION void draw_label(int number)
{
	char *text = latest = malloc(64);
	if (text)
		snprintf(text, 64, "unit %d", number);
	free(text);
}

FUNCTION void draw(void)
{
	WT_SPAN("game", "draw");
	for (int number = 0; number < 50; number++)
		draw_label(number);
	WORK(3);
}

// Large, but no leak: it is given back.
FUNCTION void *load_texture(const char *name)
{
	WT_EVENT("game", "load", "texture", name, "bytes", TEXTURE_BYTES);
	latest = malloc(TEXTURE_BYTES);
	return latest;
}

int main(void)
{
	void *texture = NULL;
	for (int frame = 0; frame < FRAMES; frame++) {
		WT_FRAME("game", "frame", "number", frame);
		if (frame == 10)
			texture = load_texture("title");
		if (frame == 25) {
			WT_EVENT("game", "unload", "texture", "title");
			free(texture);
		}
		update(frame);
		draw();
		usleep(10 * 1000);
	}
	WT_FRAME("game", "frame", "number", FRAMES);
	printf("game: drew %d frames and made %d sparks\n", FRAMES, spark_count);
	return 0;
}
