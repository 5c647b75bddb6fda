#include "checks.h"

uint64_t c_matmul(double *a, int64_t a_len, double *b, int64_t b_len, double *c, int64_t c_len, int64_t n,
                  double *result) {
    double trace = 0;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++) {
            double sum = 0;
            for (int64_t k = 0; k < n; k++) sum += AT(a, i * n + k) * AT(b, k * n + j);
            AT(c, i * n + j) = sum;
        }
        trace += AT(c, i * n + i);
    }
    *result = trace;
    return 0;
}
