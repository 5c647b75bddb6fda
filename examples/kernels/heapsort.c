#include "checks.h"

static void sift(int64_t *xs, int64_t xs_len, int64_t at, int64_t end) {
    int64_t x = AT(xs, at);
    for (int64_t child; (child = 2 * at + 1) < end; at = child) {
        if (child + 1 < end && AT(xs, child) < AT(xs, child + 1)) child++;
        int64_t y = AT(xs, child);
        if (x >= y) break;
        AT(xs, at) = y;
    }
    AT(xs, at) = x;
}

uint64_t c_heapsort(int64_t *xs, int64_t xs_len, int64_t *result) {
    for (int64_t i = (uint64_t)xs_len >> 1; i > 0;) sift(xs, xs_len, --i, xs_len);
    for (int64_t end = xs_len; end > 1;) {
        end--;
        int64_t top = AT(xs, 0), last = AT(xs, end);
        AT(xs, end) = top;
        AT(xs, 0) = last;
        sift(xs, xs_len, 0, end);
    }
    *result = xs_len;
    return 0;
}
