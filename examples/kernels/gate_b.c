#include "checks.h"

uint64_t c_gate_b(double *xs, int64_t xs_len, int64_t times, double *result) {
    double acc = 0;
    int64_t ph = 0;
    for (int64_t r = 0; r < times; r++) {
        for (int64_t i = 0; i < xs_len; i++) {
            ph += 19;
            if (ph >= 101) ph -= 101;
            if (ph < 50) acc += AT(xs, i);
            else acc -= AT(xs, i);
        }
    }
    *result = acc;
    return 0;
}
