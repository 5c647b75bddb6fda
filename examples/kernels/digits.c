#include "checks.h"

uint64_t c_luhn_count(int64_t n, int64_t *result) {
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++) {
        int64_t sum = 0;
        bool doubles = false;
        for (int64_t rest = i; rest > 0; rest /= 10, doubles = !doubles) {
            int64_t d = rest % 10, twice = d + d;
            sum += doubles ? (twice > 9 ? twice - 9 : twice) : d;
        }
        count += sum % 10 == 0;
    }
    *result = count;
    return 0;
}
