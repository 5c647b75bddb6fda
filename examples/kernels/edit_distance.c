#include "checks.h"

uint64_t c_edit_distance(uint8_t *a, int64_t a_len, uint8_t *b, int64_t b_len, int64_t *row, int64_t row_len,
                         int64_t *result) {
    for (int64_t j = 0; j <= b_len; j++) AT(row, j) = j;
    for (int64_t i = 0; i < a_len; i++) {
        int64_t x = AT(a, i), corner = AT(row, 0), left = i + 1;
        AT(row, 0) = left;
        for (int64_t j = 0; j < b_len; j++) {
            int64_t best = corner + (x != AT(b, j)), up = AT(row, j + 1), gap = (up < left ? up : left) + 1;
            AT(row, j + 1) = left = gap < best ? gap : best;
            corner = up;
        }
    }
    *result = AT(row, b_len);
    return 0;
}
