#include "checks.h"

static int64_t rank(int64_t *sorted, int64_t sorted_len, int64_t key) {
    int64_t low = 0, high = sorted_len;
    while (low < high) {
        int64_t middle = (uint64_t)(low + high) >> 1;
        if (AT(sorted, middle) < key) low = middle + 1;
        else high = middle;
    }
    return low;
}

uint64_t c_rank_all(int64_t *sorted, int64_t sorted_len, int64_t *keys, int64_t keys_len, int64_t *result) {
    int64_t sum = 0;
    for (int64_t i = 0; i < keys_len; i++) sum += rank(sorted, sorted_len, AT(keys, i));
    *result = sum;
    return 0;
}
