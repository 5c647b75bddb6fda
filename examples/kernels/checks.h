/* The checks of a plan, for the C twins. A failure never returns, which leaves the compiler the most freedom. */
#include <stdbool.h>
#include <stdint.h>

static inline void require(bool holds) {
    if (!holds) __builtin_trap();
}

static inline int64_t checked(int64_t index, int64_t length) {
    require((uint64_t)index < (uint64_t)length);
    return index;
}

#define AT(array, index) array[checked(index, array##_len)]
#define MOST_FRAMES 1000
