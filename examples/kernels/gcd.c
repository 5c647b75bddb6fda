#include "checks.h"

static int64_t gcd(int64_t a, int64_t b) {
    while (b != 0) {
        int64_t rest = b == -1 ? 0 : a % b;
        a = b;
        b = rest;
    }
    return a;
}

uint64_t c_mean_gcd(int64_t *xs, int64_t xs_len, int64_t n, int64_t y, double *result) {
    int64_t sum = 0;
    for (int64_t i = 0; i < n; i++) sum += gcd(AT(xs, i), y);
    *result = (double)sum / (double)n;
    return 0;
}
