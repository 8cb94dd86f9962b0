#pragma once

// A trace has this fact if the `weight_ns` of its samples is a number in a unit that its file did not state.
#define FACT_PLAIN_WEIGHTS "plain_weights"
