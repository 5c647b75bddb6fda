#include "checks.h"

static int64_t fibonacci(int64_t n, int64_t frames) {
    if (n < 2) return n;
    require(frames < MOST_FRAMES);
    return fibonacci(n - 1, frames + 1) + fibonacci(n - 2, frames + 1);
}

uint64_t c_fibonacci(int64_t n, int64_t *result) {
    *result = fibonacci(n, 1);
    return 0;
}
