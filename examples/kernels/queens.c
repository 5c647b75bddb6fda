#include "checks.h"

static int64_t place(uint64_t all, uint64_t columns, uint64_t left, uint64_t right, int64_t frames) {
    if (columns == all) return 1;
    int64_t count = 0;
    for (uint64_t free = ~(columns | left | right) & all; free != 0;) {
        uint64_t bit = -free & free;
        free ^= bit;
        require(frames < MOST_FRAMES);
        count += place(all, columns | bit, (left | bit) << 1, (right | bit) >> 1, frames + 1);
    }
    return count;
}

uint64_t c_queens(int64_t n, int64_t *result) {
    *result = place(((uint64_t)1 << (n & 63)) - 1, 0, 0, 0, 2);
    return 0;
}
