#include "checks.h"

static int64_t escape(double cx, double cy, int64_t most) {
    double x = 0, y = 0;
    int64_t n = 0;
    for (; n < most; n++) {
        double xx = x * x, yy = y * y, xy = x * y;
        if (xx + yy > 4.0) break;
        y = xy + xy + cy;
        x = xx - yy + cx;
    }
    return n;
}

uint64_t c_mandelbrot(int64_t size, int64_t most, int64_t *result) {
    double step = 3.0 / size;
    int64_t sum = 0;
    for (int64_t row = 0; row < size; row++)
        for (int64_t column = 0; column < size; column++) sum += escape(column * step - 2.0, row * step - 1.5, most);
    *result = sum;
    return 0;
}
