#include "checks.h"

uint64_t c_primes(uint8_t *marks, int64_t marks_len, int64_t *result) {
    int64_t found = 0;
    for (int64_t p = 2; p < marks_len; p++) {
        if (AT(marks, p) != 0) continue;
        found++;
        for (int64_t k = p * p; k < marks_len; k += p) AT(marks, k) = 1;
    }
    *result = found;
    return 0;
}
